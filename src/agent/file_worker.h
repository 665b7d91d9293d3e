/*
 * A thread for the I/O on one set of the agent's own files, which may be on a disk or a share that
 * hangs. It runs one operation at a time, so a hang never costs more than this thread. Unlike work
 * in offload.h, an operation cannot be cancelled: at shutdown a hung one is abandoned. It must
 * therefore touch only `job`, which the worker owns. Call everything here from the loop's thread.
 */
#ifndef RIPSTOP_AGENT_FILE_WORKER_H
#define RIPSTOP_AGENT_FILE_WORKER_H

#include "base/clock.h"
#include "base/json.h"

#define FILE_READ_DEADLINE (5 * SECOND)

struct event_base;

struct file_worker_options {
	const char *files;  /* for messages, such as "the token file" */
	const char *effect; /* of a hang, such as "the last token that was read stays valid" */
	void *job; /* the operations' input and output; the loop may use it while none runs */
	void (*free_job)(void *job);
	/* Optional. Called when an operation passes its deadline. Its `done` may still follow. */
	void (*overdue)(void *owner);
	void *owner;
};

/* Takes the job, even if it fails. A NULL job counts as a lack of memory. */
struct file_worker *file_worker_create(struct event_base *loop,
				       const struct file_worker_options *options,
				       struct error *err);
/* Does not call `done`. */
void file_worker_destroy(struct file_worker *worker);

/* Runs `work` on the thread, and then `done` on the loop. The worker must not be busy. */
void file_worker_start(struct file_worker *worker, void (*work)(void *job),
		       void (*done)(void *owner), int64_t deadline);
/*
 * The same for frequent work that seldom finds anything. The thread wakes the loop only if
 * `has_news`, which must not block. Otherwise `done` waits for file_worker_collect or the deadline.
 */
void file_worker_poll(struct file_worker *worker, void (*work)(void *job),
		      bool (*has_news)(const void *job), void (*done)(void *owner),
		      int64_t deadline);
/* Has `done` called as soon as the work has ended, but never from within this call. */
void file_worker_collect(struct file_worker *worker);
/* Blocks until `done` or `overdue` has been called. Only for use before the loop runs. */
void file_worker_wait(struct file_worker *worker);
bool file_worker_is_busy(const struct file_worker *worker);
bool file_worker_is_overdue(const struct file_worker *worker);

/* Adds a note while an operation is overdue. */
int file_worker_status(const struct file_worker *worker, json_t *status);

#endif
