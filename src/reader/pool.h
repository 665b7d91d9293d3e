/*
 * Worker threads for reads that may never return. One thread serves while reads are quick; more
 * start when it is held up. Call everything here from the node's thread.
 */
#ifndef RIPSTOP_READER_POOL_H
#define RIPSTOP_READER_POOL_H

#include "reader/tree.h"

/* The head of a struct that belongs to the worker from pool_submit until pool_take. */
struct task {
	void (*run)(struct task *task);
	void (*destroy)(struct task *task);
	struct reader reader;
	unsigned parts; /* what this run reads */

	/* The pool's own. */
	enum { TASK_IDLE, TASK_QUEUED, TASK_RUNNING, TASK_DONE } state;
	bool abandoned;
	struct task *next;
};

struct pool *pool_create(struct error *err);
/* Abandon every task first. */
void pool_destroy(struct pool *pool);

/* Readable when the workers have run out of tasks, and after pool_signal. */
int pool_fd(const struct pool *pool);
void pool_signal(struct pool *pool);
void pool_clear_signal(struct pool *pool);

void pool_submit(struct pool *pool, struct task *task);
/* Call it after submitting and at each tick: it starts a worker if none has made progress. */
void pool_push(struct pool *pool);
/* Whether the task has ended and is the caller's again. Sets `running` if a worker has it. */
bool pool_take(struct pool *pool, struct task *task, bool *running);
/* Destroys the task now, or when its run ends. */
void pool_abandon(struct pool *pool, struct task *task);

#endif
