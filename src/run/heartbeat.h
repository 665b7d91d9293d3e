/*
 * The latest sign of life of a command under ripstop run. The watcher keeps its own copy, so that
 * run works without an agent, and passes each beat on to the agent's watch. Any thread.
 */
#ifndef RIPSTOP_RUN_HEARTBEAT_H
#define RIPSTOP_RUN_HEARTBEAT_H

#include <pthread.h>

#include "watch/watch.h"

struct heartbeat_reading {
	int64_t beat;  /* CLOCK_MONOTONIC */
	int64_t allow; /* how long the next beat may take, if that is more than `window` */
	uint64_t step;
	uint64_t count;
};

/* Initialise `lock`, and set `last.step` to RIPSTOP_NO_STEP. */
struct heartbeat {
	pthread_mutex_t lock;
	int64_t window;
	struct ripstop_watch *watch;
	struct heartbeat_reading last;
};

/* An explicit beat, which replaces any allowance. `step` may be RIPSTOP_NO_STEP. */
void heartbeat_beat(struct heartbeat *heartbeat, uint64_t step, int64_t allow);
/* A beat from output or from a changed file. It does not shorten an allowance. */
void heartbeat_activity(struct heartbeat *heartbeat);
/* Sets the agent's watch, which may start later than the command. NULL disconnects it. */
void heartbeat_connect(struct heartbeat *heartbeat, struct ripstop_watch *watch);
struct heartbeat_reading heartbeat_read(struct heartbeat *heartbeat);

#endif
