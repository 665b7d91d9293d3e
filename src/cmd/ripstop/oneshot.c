#include "cmd/ripstop/oneshot.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root.h"
#include "base/subprocess.h"
#include "base/units.h"
#include "client/client.h"
#include "judge/judge.h"
#include "reader/node.h"
#include "spec/layers.h"
#include "ticket/saved.h"

/* The parts of the child's answer. The status is one byte. */
enum { PART_STATUS, PART_OUTPUT, PART_MESSAGES, PART_COUNT };

struct request {
	struct oneshot_options options;
	oneshot_fn *fn;
	void *arg;
};

static bool ignores(const void *spec, const struct device *device)
{
	return spec_ignores(spec, device);
}

/* Reading the cables is slow on a real node, so it is done only if a finding needs a far end. */
static int sweep_and_judge(struct node *node, const struct oneshot_options *options,
			   struct judge_input *input, struct judgement *judgement,
			   struct error *err)
{
	bool cables = options->cables || !node_is_live(node);

	node_sweep(node, (SWEEP_ALL & ~(cables ? 0 : SWEEP_CABLES)) |
				 (options->kernel_log ? SWEEP_LOG : 0));
	input->now = clock_now();
	if (judge(input, NULL, judgement, err) < 0)
		return -1;
	if (cables || judgement->verdict == VERDICT_FIT || node_is_busy(node))
		return 0;
	judgement_free(judgement);
	node_set_deadline(node, SECOND);
	node_sweep(node, SWEEP_CABLES);
	return judge(input, NULL, judgement, err);
}

/* `saved` stays NULL if the tree is not a capture that has the agent's findings. */
static int replay_agent(const char *root, struct judgement *judgement, json_t **saved,
			struct error *err)
{
	int fd = root_open(root, err), rc = fd < 0 ? -1 : 0;
	struct buf text = {0};

	if (rc == 0 && root_read(fd, SAVED_FINDINGS_FILE, SAVED_FINDINGS_LIMIT, &text, err) < 0)
		rc = errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	else if (rc == 0 && (!(*saved = json_parse(buf_text(&text), text.len, err)) ||
			     saved_findings_replay(*saved, judgement, err) < 0))
		rc = error_prefix(err, SAVED_FINDINGS_FILE);
	buf_free(&text);
	file_close(fd);
	return rc;
}

/* It frees nothing, since the child ends right after. */
static int read_and_report(const struct request *request, struct buf *out, struct buf *messages,
			   struct error *err)
{
	const struct oneshot_options *options = &request->options;
	struct spec_paths paths = {options->root, options->spec, options->state_dir};
	struct node *node = node_create(
		&(struct node_options){
			.root = options->root,
			/* These leave time to say what hung, even if that read began late. */
			.deadline = options->timeout * 4 / 5,
			.give_up_at = clock_mono() + options->timeout * 9 / 10,
			.capture = options->capture,
			.helpers_beside = options->without_helpers ? NULL : client_socket(NULL),
		},
		err);
	enum spec_status status = SPEC_NONE;
	struct judgement judgement;
	struct judge_input input = {0};
	struct spec *spec = NULL;
	json_t *saved = NULL;
	struct error problem;

	if (!node)
		return -1;
	input.snapshot = node_snapshot(node);
	input.log = &input.snapshot->log;
	if (!options->without_spec)
		status = spec_load(&paths, input.snapshot->hostname, input.snapshot->product, &spec,
				   &problem);
	for (size_t i = 0; spec && i < spec->warnings.count; i++)
		buf_printf(messages, "ripstop: warning: %s\n", spec->warnings.items[i]);
	input.spec = spec;
	input.spec_error = status == SPEC_ERROR || status == SPEC_NO_MATCH ? problem.text : NULL;
	node_set_scope(node, &(struct node_scope){ignores, spec});
	if (sweep_and_judge(node, options, &input, &judgement, err) < 0)
		return -1;
	if (node_capture_result(node, err) < 0)
		return -1;
	if (options->root && !node_is_live(node) &&
	    replay_agent(options->root, &judgement, &saved, err) < 0)
		return -1;
	return request->fn(&(struct oneshot){input.snapshot, spec, &judgement, input.spec_error,
					     input.log, saved},
			   request->arg, out, messages);
}

/* Runs in the child. */
static int send_result(const void *arg, int fd, struct error *err)
{
	struct buf parts[PART_COUNT] = {0};
	int status = read_and_report(arg, &parts[PART_OUTPUT], &parts[PART_MESSAGES], err);

	buf_putc(&parts[PART_STATUS], (char)status);
	for (int i = 0; i < PART_COUNT; i++)
		if (parts[i].failed || answer_send_part(fd, parts[i].data, parts[i].len) < 0)
			return error_no_memory(err);
	return status;
}

static int explain_failure(const struct answer *answer, int64_t timeout, struct error *err)
{
	if (answer->end == ANSWER_FAILED)
		return error_set(err, "%s", answer->why.text);
	if (answer->end != ANSWER_TIMED_OUT)
		return error_set(err, "the process that reads the node failed: %s",
				 answer->why.text);
	return error_set(err,
			 "reading the node did not end within %s; look in the kernel log for a "
			 "device that hangs, or raise --timeout",
			 units_format_duration(timeout).text);
}

int oneshot_run(const struct oneshot_options *options, oneshot_fn *fn, void *arg, struct buf *out,
		struct error *err)
{
	struct request request = {*options, fn, arg};
	struct subprocess child = {send_result, &request, .keep_descriptors = true};
	struct answer answer = {0};
	int status;

	child.timeout = request.options.timeout = options->timeout ? options->timeout : 10 * SECOND;
	status = subprocess_call(&child, &answer);
	if (answer.count == PART_COUNT) {
		const struct buf *parts = answer.parts;

		buf_add(out, parts[PART_OUTPUT].data, parts[PART_OUTPUT].len);
		file_write_all(STDERR_FILENO, parts[PART_MESSAGES].data, parts[PART_MESSAGES].len);
	}
	status = status < 0 ? explain_failure(&answer, child.timeout, err)
			    : answer.parts[PART_STATUS].data[0];
	answer_free(&answer);
	return status;
}
