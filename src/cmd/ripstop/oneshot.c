#include "cmd/ripstop/oneshot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "judge/judge.h"
#include "reader/node.h"
#include "reader/signals.h"
#include "source/kmsg/line.h"
#include "spec/layers.h"

/* The child's answer: this, then the output, then the messages. */
struct answer {
	int status;
	bool hung; /* so it may never end, and must not be waited for */
	struct error err;
	size_t output_len, messages_len;
};

static bool ignores(const void *spec, const struct device *device)
{
	return spec_ignores(spec, device);
}

static bool is_judged(const char *text)
{
	struct kernel_line line;

	return kernel_line_classify(text, &line);
}

/* The cables are slow to ask on a real node, so that waits until a finding needs a far end. */
static int sweep_and_judge(struct node *node, const struct oneshot_options *options,
			   struct judge_input *input, struct judgement *judgement,
			   struct error *err)
{
	bool cables = options->cables || !node_is_live(node);

	node_sweep(node, SWEEP_ALL & ~(cables ? 0 : SWEEP_CABLES));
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

/* It frees nothing, since the child ends right after. */
static int oneshot(const struct oneshot_options *options, oneshot_fn *fn, void *arg,
		   struct answer *answer, struct buf texts[2])
{
	struct spec_paths paths = {options->root, options->spec, options->state_dir};
	struct node *node = node_create(
		&(struct node_options){
			.root = options->root,
			.deadline = options->timeout * 4 / 5, /* leaves time to say what hung */
			.capture = options->capture,
		},
		&answer->err);
	enum spec_status status = SPEC_NONE;
	struct judgement judgement;
	struct kernel_log log = {0};
	struct judge_input input = {.log = &log};
	struct spec *spec = NULL;
	struct error problem;

	if (!node)
		return -1;
	if (options->kernel_log)
		kmsg_read_once(options->root, is_judged, &log);
	input.snapshot = node_snapshot(node);
	if (!options->without_spec)
		status = spec_load(&paths, input.snapshot->hostname, input.snapshot->product, &spec,
				   &problem);
	for (size_t i = 0; spec && i < spec->warnings.count; i++)
		buf_printf(&texts[1], "ripstop: warning: %s\n", spec->warnings.items[i]);
	input.spec = spec;
	input.spec_error = status == SPEC_ERROR || status == SPEC_NO_MATCH ? problem.text : NULL;
	if (node_set_scope(node, &(struct node_scope){ignores, spec}, &answer->err) < 0 ||
	    sweep_and_judge(node, options, &input, &judgement, &answer->err) < 0)
		return -1;
	answer->hung = node_is_busy(node);
	if (node_capture_result(node, &answer->err) < 0)
		return -1;
	return fn(&(struct oneshot){input.snapshot, spec, &judgement, input.spec_error, &log}, arg,
		  &texts[0], &texts[1]);
}

static _Noreturn void serve(int pipe, const struct oneshot_options *options, oneshot_fn *fn,
			    void *arg)
{
	int null = open("/dev/null", O_RDWR), fd = fcntl(pipe, F_DUPFD, STDERR_FILENO + 1);
	struct answer answer = {.err.text = "out of memory"};
	struct buf texts[2] = {0};

	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (dup2(null, stream) < 0)
			close(stream);
	answer.status = oneshot(options, fn, arg, &answer, texts);
	if (texts[0].failed || texts[1].failed)
		answer.status = -1;
	answer.output_len = texts[0].len;
	answer.messages_len = texts[1].len;
	file_write_all(fd, &answer, sizeof answer);
	for (int i = 0; i < 2; i++)
		file_write_all(fd, texts[i].data, texts[i].len);
	_exit(0);
}

/* Reads by length, not to the end: a thread that hangs keeps the child's pipe open. */
static int receive(int fd, int64_t deadline, size_t len, struct buf *out)
{
	char chunk[16384];

	while (len) {
		int64_t left = deadline - clock_mono();
		int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1,
				 left <= 0 ? 0 : (int)MIN(left, HOUR));
		ssize_t got =
			ready > 0 ? read(fd, chunk, len < sizeof chunk ? len : sizeof chunk) : -1;

		errno = got == 0 ? EPIPE : ETIMEDOUT;
		if (got == 0 || (got < 0 && left <= 0))
			return -1;
		if (got > 0) {
			buf_add(out, chunk, (size_t)got);
			len -= (size_t)got;
		}
	}
	errno = ENOMEM;
	return out->failed ? -1 : 0;
}

static int await(int fd, int64_t timeout, struct answer *answer, struct buf *out)
{
	int64_t deadline = clock_mono() + timeout;
	struct buf text = {0};
	int rc = receive(fd, deadline, sizeof *answer, &text);

	if (rc == 0) {
		memcpy(answer, text.data, sizeof *answer);
		buf_reset(&text);
		rc = receive(fd, deadline, answer->output_len, out);
	}
	if (rc == 0 && (rc = receive(fd, deadline, answer->messages_len, &text)) == 0)
		file_write_all(STDERR_FILENO, text.data, text.len);
	buf_free(&text);
	return rc;
}

int oneshot_run(const struct oneshot_options *options, oneshot_fn *fn, void *arg, struct buf *out,
		struct error *err)
{
	struct oneshot_options filled = *options;
	struct answer answer = {0};
	int ends[2];
	pid_t child;

	if (!filled.timeout)
		filled.timeout = 10 * SECOND;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot start reading the node");
	if ((child = fork()) == 0)
		serve(ends[1], &filled, fn, arg);
	file_close(ends[1]);
	if (child < 0 || await(ends[0], filled.timeout, &answer, out) < 0) {
		answer = (struct answer){.status = -1, .hung = true};
		if (errno == ETIMEDOUT)
			error_set(
				&answer.err,
				"reading the node did not end within %s; look in the kernel log for "
				"a device that hangs, or raise --timeout",
				units_format_duration(filled.timeout).text);
		else
			error_errno(&answer.err, "the process that reads the node failed");
		if (child > 0)
			kill(child, SIGKILL);
	}
	file_close(ends[0]);
	if (!answer.hung)
		waitpid(child, NULL, 0);
	return answer.status < 0 ? error_set(err, "%s", answer.err.text) : answer.status;
}
