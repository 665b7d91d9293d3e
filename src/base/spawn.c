#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

/* Slurm gives its prologs no PATH. */
#define USUAL_FOLDERS "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

static int find_program(const char *name, char *path, size_t size)
{
	const char *own = getenv("PATH");
	char folders[8192], *rest = folders;

	if (strchr(name, '/'))
		return text_copy(path, size, name) ? 0 : ENAMETOOLONG;
	TEXT_FORMAT(folders, "%.8000s:" USUAL_FOLDERS, own ? own : "");
	for (const char *folder; (folder = strsep(&rest, ":"));)
		if (folder[0] && text_format(path, size, "%s/%s", folder, name) &&
		    access(path, X_OK) == 0)
			return 0;
	return ENOENT;
}

static bool is_overridden(const char *variable, const char *const *extra)
{
	for (; extra && *extra; extra++)
		if (strncmp(*extra, variable, strcspn(variable, "=") + 1) == 0)
			return true;
	return false;
}

static bool is_unset(const char *variable, const char *const *globs)
{
	char name[256];

	TEXT_FORMAT(name, "%.*s", (int)strcspn(variable, "="), variable);
	for (; globs && *globs; globs++)
		if (text_glob(*globs, name))
			return true;
	return false;
}

static const char **make_environment(const char *const *extra, const char *const *unset)
{
	size_t own = 0, added = 0, count = 0;
	const char **env;

	while (environ && environ[own])
		own++;
	while (extra && extra[added])
		added++;
	if (!(env = calloc(own + added + 1, sizeof *env)))
		return NULL;
	for (size_t i = 0; i < added; i++)
		env[count++] = extra[i];
	for (size_t i = 0; i < own; i++)
		if (!is_overridden(environ[i], extra) && !is_unset(environ[i], unset))
			env[count++] = environ[i];
	return env;
}

/* Returns an errno value. The child leads a process group, and has default signal handling. */
static int start(const struct spawn *spawn, const int streams[3], pid_t *pid)
{
	const char *program = spawn->program ? spawn->program : spawn->argv[0];
	const char **env = make_environment(spawn->env, spawn->unset);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	char path[PATH_MAX];
	sigset_t signals;
	int rc = env ? find_program(program, path, sizeof path) : ENOMEM;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; !rc && i < 3; i++)
		rc = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	if (!rc)
		rc = posix_spawn(pid, path, &actions, &attributes, (char *const *)spawn->argv,
				 (char *const *)env);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	free(env);
	return rc;
}

/* The input is a file, not a pipe, so that a program that never reads it cannot block us. */
static int make_input(const char *text)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd >= 0 && text &&
	    (file_write_all(fd, text, strlen(text)) < 0 || lseek(fd, 0, SEEK_SET))) {
		file_close(fd);
		return -1;
	}
	return fd;
}

/* Reads what is ready on the two pipes, and returns the number of bytes. */
static size_t drain(struct spawn *spawn, struct pollfd pipes[2], int wait)
{
	size_t total = 0;
	char chunk[8192];

	if (poll(pipes, 2, wait) <= 0)
		return 0;
	for (int i = 0; i < 2; i++) {
		ssize_t len = pipes[i].revents ? read(pipes[i].fd, chunk, sizeof chunk) : -1;

		if (len == 0)
			pipes[i].fd = -1;
		else if (len > 0 && i == 0)
			buf_add(&spawn->output, chunk, (size_t)len);
		else if (len > 0)
			TEXT_APPEND(spawn->errors, "%.*s", (int)len, chunk);
		total += len > 0 ? (size_t)len : 0;
	}
	return total;
}

/* Returns an errno value. It waits for the process, not the pipes: its children may hold those. */
static int follow(struct spawn *spawn, pid_t pid, struct pollfd pipes[2], int *status)
{
	size_t limit = spawn->output_limit ? spawn->output_limit : (size_t)1 << 20, total = 0;
	int64_t deadline = clock_mono() + spawn->timeout;
	bool ended = false;

	for (;;) {
		bool closed = pipes[0].fd < 0 && pipes[1].fd < 0;
		size_t len = drain(spawn, pipes, ended || closed ? 0 : 50);

		if ((total += len) > limit)
			return EFBIG;
		if (ended && !len)
			return spawn->output.failed ? ENOMEM : 0;
		if (ended || (ended = child_wait(pid, closed ? 50 : 0, status)))
			continue;
		if (spawn->cancel && atomic_load(spawn->cancel))
			return ECANCELED;
		if (clock_mono() >= deadline)
			return ETIMEDOUT;
	}
}

static void end_group(pid_t pid)
{
	kill(-pid, SIGKILL);
	child_wait(pid, SECOND, NULL);
}

static int explain(const struct spawn *spawn, int problem, int status, struct error *err)
{
	const char *name = spawn->argv[0];

	errno = problem;
	if (problem == ETIMEDOUT)
		return error_set(err, "%s did not end within %s, and was killed", name,
				 units_format_duration(spawn->timeout).text);
	if (problem == EFBIG)
		return error_set(err, "%s wrote more than its limit, and was killed", name);
	if (problem)
		return error_errno(err, "cannot run %s", name);
	if (WIFSIGNALED(status))
		return error_set(err, "%s was killed by signal %d", name, WTERMSIG(status));
	return WEXITSTATUS(status);
}

pid_t spawn_start(const struct spawn *spawn, int output, int errors)
{
	int input = make_input(spawn->input);
	pid_t pid = -1;
	int problem = input < 0 ? errno : start(spawn, (int[]){input, output, errors}, &pid);

	file_close(input);
	errno = problem;
	return problem ? -1 : pid;
}

int spawn_run(struct spawn *spawn, struct error *err)
{
	int out[2] = {-1, -1}, errors[2] = {-1, -1}, problem = 0, status = 0;
	pid_t pid = 0;

	spawn->errors[0] = '\0';
	if (pipe2(out, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 ||
	    (pid = spawn_start(spawn, out[1], spawn->merge_errors ? out[1] : errors[1])) < 0)
		problem = errno;
	file_close(out[1]);
	file_close(errors[1]);
	if (!problem) {
		struct pollfd pipes[] = {{out[0], POLLIN, 0}, {errors[0], POLLIN, 0}};

		if ((problem = follow(spawn, pid, pipes, &status)))
			end_group(pid);
	}
	file_close(out[0]);
	file_close(errors[0]);
	for (char *at = text_trim(spawn->errors); (at = strchr(at, '\n'));)
		*at = ' ';
	text_clean(spawn->errors);
	return explain(spawn, problem, status, err);
}

int spawn_check(struct spawn *spawn, struct error *err)
{
	return spawn_expect_zero(spawn, spawn_run(spawn, err), err);
}

int spawn_expect_zero(const struct spawn *spawn, int status, struct error *err)
{
	if (status <= 0)
		return status;
	return error_set(err, "%s exited with status %d: %.300s", spawn->argv[0], status,
			 spawn->errors[0] ? spawn->errors : buf_text(&spawn->output));
}
