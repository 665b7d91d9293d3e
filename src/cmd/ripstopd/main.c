#include <malloc.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/cli.h"
#include "base/log.h"
#include "client/client.h"
#include "probe/helper.h"
#include "reader/helper_main.h"
#include "spec/layers.h"

enum { WANTED_DESCRIPTORS = 65536 };

static void prepare_process(void)
{
	struct rlimit files;

	/* A closed peer or a file over its size limit must be an error, not a fatal signal. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	log_never_block();
	tzset(); /* or the first gmtime would read the zone file on the event loop */
	/* The workers allocate little, and an arena for each would dominate our memory. */
	mallopt(M_ARENA_MAX, 1);
	/* Each counter of each port is kept open, which exceeds the usual 1024 on a large node. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < WANTED_DESCRIPTORS) {
		files.rlim_cur = MIN(files.rlim_max, WANTED_DESCRIPTORS);
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/* A bad spec does not stop a start, since the last good one stays, so it is only a warning. */
static void warn_of_spec(const struct config *config)
{
	struct spec_paths paths = {config->root, config->spec, config->state_dir};
	struct spec_variants variants = {0};
	struct spec_texts sources = {0};
	struct strlist warnings = {0};
	struct error err;

	if (spec_texts_read(&sources, &paths, &err) < 0 ||
	    spec_compile_variants(&sources, &variants, &err) < 0)
		log_warning("the agent would refuse its spec: %s", err.text);
	for (size_t i = 0; i < variants.count; i++)
		strlist_add_all(&warnings, &variants.items[i]->warnings);
	strlist_sort(&warnings);
	for (size_t i = 0; i < warnings.count; i++)
		log_warning("%s", warnings.items[i]);
	strlist_free(&warnings);
	spec_variants_free(&variants);
	spec_texts_free(&sources);
}

static int check_config(const struct config_flags *flags)
{
	const char *path = flags->config ? flags->config : CONFIG_DEFAULT_FILE;
	struct config config;
	struct buf out = {0};
	struct error err;

	if (agent_check_config(&config, flags, &err) < 0)
		return cli_fail(&err);
	yaml_log_warnings(config.tree);
	warn_of_spec(&config);
	config_free(&config);
	buf_clean(&out, path);
	buf_puts(&out, access(path, F_OK) == 0 ? ": valid\n" : ": absent, so the defaults apply\n");
	return cli_print(&out, 0);
}

int main(int argc, char **argv)
{
	struct config_flags given = {0};
	bool only_check = false;
	const struct flag flags[] = {
		{"config", "FILE", "its config (" CONFIG_DEFAULT_FILE ", if that exists)",
		 .text = &given.config},
		{"root", "DIR", "read the tree in DIR, such as the host's from a container",
		 .text = &given.root},
		{"spec", "FILE", "use FILE in place of " SPEC_FILE, .text = &given.spec},
		{"state-dir", "DIR", "for the journal and the pushed spec (" SPEC_STATE_DIR ")",
		 .text = &given.state_dir},
		CLIENT_SOCKET_FLAG(&given.socket),
		{"listen", "ADDR:PORT", "serve TCP there, or 'none' (" CONFIG_DEFAULT_LISTEN ")",
		 .text = &given.listen},
		{"check-config", NULL, "only say whether the config is valid; it changes nothing",
		 .on = &only_check},
		{"assume-live", NULL, "keep files open as on a live node; for benchmarks",
		 .on = &given.assume_live},
		{0},
	};
	const struct cli cli = {
		.usage = "ripstopd [OPTION...]",
		.about =
			"Watches this node's fabric, keeps a journal of its faults, and serves the "
			"verdict.\nIt stays in the foreground.",
		.flags = flags,
	};
	struct error err;

	helper_main(argc, argv);
	probe_helper_main(argc, argv);
	cli_parse(&cli, argc, argv);
	if (only_check)
		return check_config(&given);
	prepare_process();
	return agent_run(&given, &err) < 0 ? cli_fail(&err) : 0;
}
