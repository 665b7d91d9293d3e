#include "base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

enum { ANSWER_LIMIT = 1 << 30, SHORTEST_REAP = 20, LONGEST_REAP = 100 };

static _Noreturn void run_child(const struct subprocess *subprocess, int pipe)
{
	int fd = child_detach(pipe, !subprocess->keep_descriptors);
	struct error err = {"out of memory"};

	if (fd < 0)
		_exit(1);
	_exit(answer_send_end(fd, subprocess->run(subprocess->arg, fd, &err), &err) < 0);
}

/* It stops at the last record, since a thread that hangs keeps the child's pipe open. */
static void receive(int fd, int64_t deadline, int64_t timeout, struct answer *answer)
{
	while (!answer->end) {
		int64_t left = clock_left(deadline);
		int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)MIN(left, HOUR));

		if (ready > 0 && !answer_read(answer, fd, ANSWER_LIMIT))
			return;
		if (ready <= 0 && !left)
			answer_finish(answer, ANSWER_TIMED_OUT, "no answer within %s",
				      units_format_duration(timeout).text);
	}
}

/* A child that cannot end is left behind, for init or slurmstepd to reap. */
static void reap(pid_t child, int64_t deadline, struct answer *answer)
{
	int64_t left = clock_left(deadline), wait = MIN(MAX(left, SHORTEST_REAP), LONGEST_REAP);
	int status = -1;

	if (!child_wait(child, 0, &status)) {
		if (answer->end) /* otherwise it has closed its pipe, and is exiting */
			kill(child, SIGKILL);
		if (!child_wait(child, wait, &status))
			kill(child, SIGKILL);
	}
	answer_finish_by_status(answer, status);
}

int subprocess_call(const struct subprocess *subprocess, struct answer *answer)
{
	int64_t deadline = clock_mono() + subprocess->timeout;
	int ends[2] = {-1, -1};
	pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (child == 0) {
		close(ends[0]);
		run_child(subprocess, ends[1]);
	}
	file_close(ends[1]);
	if (child < 0) {
		answer->end = ANSWER_NOT_RUN;
		error_errno(&answer->why, "cannot start a child process");
	} else {
		receive(ends[0], deadline, subprocess->timeout, answer);
		reap(child, deadline, answer);
	}
	file_close(ends[0]);
	return answer->end == ANSWER_DONE ? 0 : -1;
}

struct lines_call {
	subprocess_fn *fn;
	const void *arg;
};

static int send_lines(const void *arg, int fd, struct error *err)
{
	const struct lines_call *call = arg;
	struct strlist lines = {0};
	int rc = call->fn(call->arg, &lines, err);

	for (size_t i = 0; rc >= 0 && i < lines.count; i++) {
		text_clean(lines.items[i]);
		rc = answer_send_part(fd, lines.items[i], strlen(lines.items[i]));
	}
	return rc;
}

int subprocess_run(subprocess_fn *fn, const void *arg, int64_t timeout, struct strlist *lines,
		   struct error *err)
{
	struct subprocess subprocess = {send_lines, &(struct lines_call){fn, arg}, timeout};
	struct answer answer = {0};
	int rc = subprocess_call(&subprocess, &answer);

	if (rc < 0)
		error_set(err, "%s", answer.why.text);
	for (size_t i = 0; rc == 0 && i < answer.count; i++)
		if (strlist_add(lines, buf_text(&answer.parts[i])) < 0)
			rc = error_no_memory(err);
	answer_free(&answer);
	return rc;
}
