#include "base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/file.h"
#include "base/units.h"

/* Each line of the answer starts with one of these. */
enum { LINE_TEXT = 'T', LINE_ERROR = 'E', LINE_DONE = 'D' };
enum { ANSWER_FD = STDERR_FILENO + 1 };

static void put_line(struct buf *out, char kind, const char *text)
{
	buf_putc(out, kind);
	buf_clean(out, text);
	buf_putc(out, '\n');
}

/* It keeps none of its parent's descriptors, which a child that hangs would hold open. */
static _Noreturn void run_child(subprocess_fn *fn, const void *arg, int fd)
{
	struct strlist lines = {0};
	struct buf out = {0};
	struct error err;
	int null;

	if (dup2(fd, ANSWER_FD) < 0)
		_exit(1);
	closefrom(ANSWER_FD + 1);
	null = open("/dev/null", O_RDWR);
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (dup2(null, stream) < 0)
			close(stream);
	if (fn(arg, &lines, &err) < 0)
		put_line(&out, LINE_ERROR, err.text);
	for (size_t i = 0; i < lines.count; i++)
		put_line(&out, LINE_TEXT, lines.items[i]);
	put_line(&out, LINE_DONE, "");
	if (!out.failed)
		file_write_all(ANSWER_FD, out.data, out.len);
	/* The end of the answer, even if a thread that hangs keeps this process from ending. */
	close(ANSWER_FD);
	_exit(0);
}

static int read_answer(int fd, int64_t timeout, struct buf *answer, struct error *err)
{
	int64_t deadline = clock_mono() + timeout, left;
	char chunk[4096];

	while ((left = deadline - clock_mono()) > 0) {
		ssize_t len;

		if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)left) <= 0)
			continue;
		if ((len = read(fd, chunk, sizeof chunk)) == 0)
			return answer->failed ? error_no_memory(err) : 0;
		if (len > 0)
			buf_add(answer, chunk, (size_t)len);
		else if (errno != EINTR)
			return error_errno(err, "cannot hear from a child process");
	}
	return error_set(err, "no answer within %s", units_format_duration(timeout).text);
}

static int take_answer(char *rest, struct strlist *lines, struct error *err)
{
	char *line;

	while ((line = strsep(&rest, "\n")) && line[0]) {
		if (line[0] == LINE_DONE)
			return 0;
		if (line[0] == LINE_ERROR)
			return error_set(err, "%s", line + 1);
		if (strlist_add(lines, line + 1) < 0)
			return error_no_memory(err);
	}
	return error_set(err, "a child process ended without an answer");
}

/* A child that cannot end is left behind; slurmstepd and init reap any that they find. */
static void reap(pid_t child)
{
	for (int tries = 0; tries < 100 && waitpid(child, NULL, WNOHANG) == 0; tries++) {
		kill(child, SIGKILL);
		poll(NULL, 0, 1);
	}
}

int subprocess_run(subprocess_fn *fn, const void *arg, int64_t timeout, struct strlist *lines,
	      struct error *err)
{
	struct buf answer = {0};
	int ends[2], rc;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	if ((child = fork()) == 0)
		run_child(fn, arg, ends[1]);
	file_close(ends[1]);
	if (child < 0)
		rc = error_errno(err, "cannot start a child process");
	else if ((rc = read_answer(ends[0], timeout, &answer, err)) == 0)
		rc = take_answer(answer.data, lines, err);
	if (child > 0)
		reap(child);
	file_close(ends[0]);
	buf_free(&answer);
	return rc;
}
