/*
 * Reads /proc and cgroup files on worker threads, because those reads can block (see proc.h).
 *
 * A worker that hangs is left to hang, and another takes the next query. The number of workers is
 * limited for each process, for each user and in total. One thread calls these functions, and none
 * of them waits for a worker.
 */
#ifndef RIPSTOP_WATCH_PROC_POOL_H
#define RIPSTOP_WATCH_PROC_POOL_H

#include "watch/proc.h"

struct proc_pool;

struct proc_question {
	enum {
		PROC_IDENTIFY, /* when did `pid` start, and which process does it call `subject`? */
		PROC_INSPECT,  /* what is `subject` doing? */
		PROC_VERIFY,   /* the same, and does `pid` still have the start time `started`? */
	} kind;
	uid_t uid;
	pid_t pid, subject;
	int64_t started;
};

struct proc_answer {
	/* For PROC_IDENTIFY. */
	int64_t started; /* -1 if unknown */
	pid_t subject;	 /* in the agent's pid namespace; 0 if unknown */
	bool is_peer;	 /* the subject is neither `pid` nor a child of it */
	/* For the others. */
	struct activity activity;
	bool pid_is_stale; /* `pid` has ended, or now names another process */

	int64_t cpu_us; /* the worker's CPU time */
};

struct proc_query;

/* Returns NULL and sets errno on failure. Workers start only when they are needed. */
struct proc_pool *proc_pool_create(void);
/* Cancel all queries first. The last worker to end frees the pool. */
void proc_pool_destroy(struct proc_pool *pool);

/* Returns NULL without memory. If no worker can start, the query waits in the queue. */
struct proc_query *proc_pool_ask(struct proc_pool *pool, struct proc_question question,
				 void *owner);
/* Frees a query that has not been taken. Accepts NULL. */
void proc_pool_cancel(struct proc_pool *pool, struct proc_query *query);
/* Readable while an answer waits. */
int proc_pool_fd(const struct proc_pool *pool);
/* Takes the oldest answer, frees its query, and returns its owner. Returns NULL if none waits. */
void *proc_pool_take(struct proc_pool *pool, struct proc_answer *answer);

#endif
