#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/capture_agent.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "spec/layers.h"
#include "ticket/saved.h"

/* Frees the text. */
static int save(struct buf *text, const char *folder, const char *file, struct error *err)
{
	char path[PATH_MAX];
	int rc;

	TEXT_FORMAT(path, "%s%.*s", folder, (int)(strrchr(file, '/') - file), file);
	rc = text->failed ? error_no_memory(err) : file_make_dirs(path, 0755, err);
	TEXT_FORMAT(path, "%s%s", folder, file);
	if (rc == 0)
		rc = file_replace(path, text->data, text->len, 0644, err);
	buf_free(text);
	return rc;
}

/* Saves the layers merged into one file, so that the capture alone gives the same verdict. */
static int save_spec(const struct spec *spec, const char *folder, struct error *err)
{
	struct buf text = {0};

	spec_to_yaml(spec, true, &text);
	return save(&text, folder, SPEC_FILE, err);
}

/*
 * Saves the log in the format of /dev/kmsg. Every record gets the same priority, since no rule uses
 * it.
 */
static int save_log(const struct kernel_log *log, const char *folder, struct error *err)
{
	struct buf text = {0};

	for (size_t i = 0; i < log->count; i++)
		buf_printf(&text, "4,%" PRIu64 ",%" PRId64 ",-;%s\n", log->records[i].sequence,
			   log->records[i].uptime * 1000, log->records[i].text);
	return save(&text, folder, "/dev/kmsg", err);
}

struct request {
	const char *folder;
	json_t *agent; /* see capture_ask_agent */
};

static int finish(const struct oneshot *oneshot, void *arg, struct buf *out, struct buf *messages)
{
	const struct request *request = arg;
	enum verdict verdict = oneshot->judgement->verdict;
	const char *folder = request->folder;
	struct buf findings = {0};
	struct error err;

	capture_agent_findings(request->agent, oneshot, &findings, &verdict, messages);
	if (((findings.len || findings.failed) &&
	     save(&findings, folder, "/" SAVED_FINDINGS_FILE, &err) < 0) ||
	    (oneshot->spec && save_spec(oneshot->spec, folder, &err) < 0) ||
	    (oneshot->log->count && save_log(oneshot->log, folder, &err) < 0)) {
		buf_printf(messages, "ripstop: error: %s\n", err.text);
		return EXIT_UNKNOWN;
	}
	if (oneshot->spec_error)
		buf_printf(messages, "ripstop: warning: the spec is left out: %s\n",
			   oneshot->spec_error);
	if (oneshot->snapshot->needs_root)
		buf_puts(messages,
			 "ripstop: warning: serial numbers and PCIe capabilities need root, "
			 "and are left out\n");
	for (size_t i = 0; i < oneshot->snapshot->device_count; i++)
		if (oneshot->snapshot->devices[i].hung_file[0])
			buf_printf(messages,
				   "ripstop: warning: %s hangs, and is saved only in part\n",
				   oneshot->snapshot->devices[i].name);
	buf_printf(out, "Saved %s (%s). To read it: ripstop check --root ",
		   oneshot->snapshot->hostname, verdict_names[verdict]);
	buf_clean(out, folder);
	buf_putc(out, '\n');
	return 0;
}

/* Files left from another capture would be read as this node's. */
static int make_empty_folder(const char *folder, struct error *err)
{
	int fd = file_make_dirs(folder, 0755, err) < 0 ? -1 : root_open(folder, err), rc = -1;
	struct strlist names = {0};

	if (fd >= 0 && root_list(fd, ".", &names) < 0)
		error_errno(err, "cannot read %s", folder);
	else if (names.count)
		error_set(err, "%s is not empty; name a new folder", folder);
	else if (fd >= 0)
		rc = 0;
	strlist_free(&names);
	file_close(fd);
	return rc;
}

int cmd_capture(int argc, char **argv)
{
	struct oneshot_options options = {.cables = true, .kernel_log = true};
	const char *socket = NULL;
	const struct flag flags[] = {ONESHOT_SPEC_FLAGS(options),
				     ONESHOT_ROOT_FLAGS(options),
				     CLIENT_SOCKET_FLAG(&socket),
				     {0}};
	struct request request;
	struct buf out = {0};
	struct error err;
	int status;

	cli_parse(
		&(struct
		  cli){"ripstop capture [OPTION...] DIR",
		       "Saves all that check reads, the spec in force and the agent's open findings\n"
		       "into a new folder.\n"
		       "It holds the host's name, addresses and serial numbers, and the kernel's lines\n"
		       "about faults, which can name a process.",
		       flags, 1, 1},
		argc, argv);
	options.capture = argv[1];
	if (make_empty_folder(argv[1], &err) < 0)
		return cli_fail(&err);
	request = (struct request){argv[1], capture_ask_agent(socket, &options)};
	status = oneshot_run(&options, finish, &request, &out, &err);
	json_decref(request.agent);
	if (status >= 0)
		return cli_print(&out, status);
	buf_free(&out);
	return cli_fail(&err);
}
