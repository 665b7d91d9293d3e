/*
 * A helper is in one of three states.
 *
 *   running    It has a slot in `struct helpers`, and helpers_run reads its answer. A healthy
 *              helper ends by itself, and is reaped before helpers_run returns.
 *   killed     It missed the deadline, or its answer was invalid. Its process group has been sent
 *              SIGKILL, and it has KILL_WAIT to end.
 *   abandoned  It survived that, as a process in a hung driver or file system can. It keeps its
 *              slot until a later call finds that it has ended, and reaps it.
 *
 * No helper starts while one with the same source and key is abandoned, or while all slots are
 * taken. The lock file extends both rules to the helpers that other processes have abandoned.
 */
#include "reader/helpers.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/units.h"
#include "reader/helper_locks.h"

#define DEFAULT_FOLDER "/run/ripstop/"
enum { KILL_WAIT = 100 };

struct slot {
	char *name; /* NULL if the slot is free */
	pid_t pid;
	bool abandoned;
};

struct helpers {
	char root[PATH_MAX], lock_file[PATH_MAX];
	int program;	       /* -1 for /proc/self/exe */
	atomic_int locks;      /* the lock file, or -1 */
	pthread_mutex_t mutex; /* for `name` and `abandoned` in each slot */
	struct slot slots[MAX_HELPERS];
};

/* The helpers of one call of helpers_run that have started. */
struct running {
	struct slot *slots[MAX_HELPERS];
	struct answer *answers[MAX_HELPERS];
	struct pollfd pipes[MAX_HELPERS];
	size_t count;
	int64_t deadline;
};

/*
 * Either program can be a helper, but `ripstopd` loads libcurl and takes six times as long to
 * start, so the `ripstop` beside it is preferred. The file stays open, so that helpers are still of
 * this version after an upgrade has replaced it.
 */
static int open_program(void)
{
	char path[PATH_MAX] = "", *slash;
	int fd = -1;

	if (readlink("/proc/self/exe", path, sizeof path - 1) > 0 && (slash = strrchr(path, '/')) &&
	    text_equal(slash, "/ripstopd")) {
		text_copy(slash, sizeof "/ripstop", "/ripstop");
		if (access(path, X_OK) == 0)
			fd = open(path, O_PATH | O_CLOEXEC);
	}
	return fd;
}

struct helpers *helpers_create(const char *root, const char *socket)
{
	struct helpers *helpers = calloc(1, sizeof *helpers);

	if (!helpers)
		return NULL;
	pthread_mutex_init(&helpers->mutex, NULL);
	TEXT_SET(helpers->root, root);
	helper_locks_path(socket, helpers->lock_file, sizeof helpers->lock_file);
	helpers->program = open_program();
	helpers->locks = helper_locks_open(helpers->lock_file, false);
	return helpers;
}

void helpers_destroy(struct helpers *helpers)
{
	if (!helpers)
		return;
	for (size_t i = 0; i < MAX_HELPERS; i++)
		free(helpers->slots[i].name);
	file_close(helpers->program);
	file_close(helpers->locks);
	free(helpers);
}

/* The caller holds the mutex. */
static void free_slot(struct slot *slot)
{
	free(slot->name);
	*slot = (struct slot){0};
}

static void release_slot(struct helpers *helpers, struct slot *slot, bool ended)
{
	pthread_mutex_lock(&helpers->mutex);
	if (ended)
		free_slot(slot);
	else
		slot->abandoned = true;
	pthread_mutex_unlock(&helpers->mutex);
}

size_t helpers_reap(struct helpers *helpers)
{
	size_t count = 0;

	if (!helpers)
		return 0;
	pthread_mutex_lock(&helpers->mutex);
	for (struct slot *slot = helpers->slots; slot < helpers->slots + MAX_HELPERS; slot++) {
		if (slot->abandoned && child_wait(slot->pid, 0, NULL))
			free_slot(slot);
		count += slot->abandoned;
	}
	pthread_mutex_unlock(&helpers->mutex);
	return count;
}

size_t helpers_abandoned(struct helpers *helpers)
{
	size_t own = helpers_reap(helpers);
	size_t all = helpers ? helper_locks_count_stuck(helpers->locks) : 0;

	return MAX(own, all);
}

/*
 * The file is made only when a helper is about to run, which on many nodes is never. A node that
 * runs `check` and no agent lacks the folder too, and each run would leave one more helper stuck.
 */
static void create_lock_file(struct helpers *helpers)
{
	int none = -1, fd;

	if (helpers->locks >= 0)
		return;
	if (text_starts(helpers->lock_file, DEFAULT_FOLDER))
		mkdir(DEFAULT_FOLDER, 0755);
	fd = helper_locks_open(helpers->lock_file, true);
	if (fd >= 0 && !atomic_compare_exchange_strong(&helpers->locks, &none, fd))
		close(fd);
}

void helpers_set_reading(struct helpers *helpers, const char *source, bool on)
{
	create_lock_file(helpers);
	helper_locks_set_use(helpers->locks, source, USE_READING, on);
}

/* Returns a free slot, or says in the answer why this helper must not start. */
static struct slot *take_slot(struct helpers *helpers, const char *name, struct answer *answer)
{
	size_t stuck_anywhere = helper_locks_count_stuck(helpers->locks), running = 0;
	bool stuck = helper_locks_is_stuck(helpers->locks, name);
	struct slot *unused = NULL;

	pthread_mutex_lock(&helpers->mutex);
	for (struct slot *slot = helpers->slots; slot < helpers->slots + MAX_HELPERS; slot++) {
		stuck |= slot->abandoned && text_equal(slot->name, name);
		running += slot->name && !slot->abandoned;
		unused = slot->name ? unused : slot;
	}
	if (stuck)
		answer_finish(answer, ANSWER_STUCK, "an earlier helper process is still stuck");
	else if (!unused || running + stuck_anywhere >= MAX_HELPERS)
		answer_finish(answer, ANSWER_NOT_RUN,
			      "the limit of %d running or stuck helper processes is reached",
			      MAX_HELPERS);
	else if (!(unused->name = strdup(name)))
		answer_finish(answer, ANSWER_NOT_RUN, "out of memory");
	pthread_mutex_unlock(&helpers->mutex);
	return answer->end ? NULL : unused;
}

/* The argument goes by standard input, since every user can read a command line. */
static pid_t spawn_helper(const struct helpers *helpers, const char *source,
			  const struct helper_call *call, int64_t deadline, int output)
{
	char program[32] = "/proc/self/exe", deadline_text[24];
	const struct spawn spawn = {
		.program = program,
		.argv = TEXTS(HELPER_PROGRAM, source, call->key, helpers->root, helpers->lock_file,
			      deadline_text),
		.input = call->argument,
	};
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	pid_t pid;

	if (helpers->program >= 0)
		TEXT_FORMAT(program, "/proc/self/fd/%d", helpers->program);
	/* To other processes it counts as stuck from the time at which this one abandons it. */
	TEXT_FORMAT(deadline_text, "%lld", (long long)deadline + KILL_WAIT);
	pid = null < 0 ? -1 : spawn_start(&spawn, output, null);
	file_close(null);
	return pid;
}

static void start(struct helpers *helpers, const char *source, struct helper_call *call,
		  struct running *running)
{
	char name[HELPER_NAME_SIZE];
	int ends[2] = {-1, -1};
	struct slot *slot;

	TEXT_FORMAT(name, HELPER_NAME_FORMAT, source, call->key);
	if (!(slot = take_slot(helpers, name, &call->answer)))
		return;
	if (pipe2(ends, O_CLOEXEC) < 0 ||
	    (slot->pid = spawn_helper(helpers, source, call, running->deadline, ends[1])) < 0) {
		call->answer.end = ANSWER_NOT_RUN;
		error_errno(&call->answer.why, "cannot start a helper process");
		file_close(ends[0]);
		release_slot(helpers, slot, true);
	} else {
		running->slots[running->count] = slot;
		running->answers[running->count] = &call->answer;
		running->pipes[running->count++] = (struct pollfd){ends[0], POLLIN};
	}
	file_close(ends[1]);
}

/* What is already in a pipe at the deadline still counts: this process may have been stopped. */
static void read_answers(struct running *running)
{
	for (size_t open_pipes = running->count; open_pipes;) {
		int64_t left = clock_left(running->deadline);

		if (poll(running->pipes, running->count, (int)MIN(left, HOUR)) <= 0 && !left)
			return;
		for (size_t i = 0; i < running->count; i++) {
			struct pollfd *pipe = &running->pipes[i];

			if (pipe->revents &&
			    !answer_read(running->answers[i], pipe->fd, HELPER_ANSWER_LIMIT)) {
				close(pipe->fd);
				pipe->fd = -1;
				open_pipes--;
			}
			pipe->revents = 0;
		}
	}
}

/* Lets each helper end by itself until the deadline, and kills those that do not. */
static void await_exits(struct helpers *helpers, struct running *running, int64_t timeout)
{
	for (size_t i = 0; i < running->count; i++) {
		struct answer *answer = running->answers[i];
		struct slot *slot = running->slots[i];
		int64_t wait = answer->end == ANSWER_INVALID ? 0 : running->deadline - clock_mono();
		int status;
		bool ended = child_wait(slot->pid, wait, &status);

		/* With its pipe still open, a helper that has ended did so after the deadline. */
		if (!ended || running->pipes[i].fd >= 0)
			answer_finish(answer, ANSWER_TIMED_OUT, "no answer within %s",
				      units_format_duration(timeout).text);
		if (ended) {
			answer_finish_by_status(answer, status);
			release_slot(helpers, slot, true);
			running->slots[i] = NULL;
		} else {
			kill(-slot->pid, SIGKILL);
		}
		file_close(running->pipes[i].fd);
	}
}

static void reap_or_abandon(struct helpers *helpers, const struct running *running)
{
	int64_t deadline = clock_mono() + KILL_WAIT;

	for (size_t i = 0; i < running->count; i++) {
		struct slot *slot = running->slots[i];

		if (slot)
			release_slot(helpers, slot,
				     child_wait(slot->pid, deadline - clock_mono(), NULL));
	}
}

void helpers_run(struct helpers *helpers, const struct helper_batch *batch)
{
	struct running running = {.deadline = clock_mono() + batch->timeout};

	create_lock_file(helpers);
	helpers_reap(helpers);
	for (size_t i = 0; i < batch->count; i++)
		if (!batch->calls[i].answer.end)
			start(helpers, batch->source, &batch->calls[i], &running);
	read_answers(&running);
	await_exits(helpers, &running, batch->timeout);
	reap_or_abandon(helpers, &running);
}
