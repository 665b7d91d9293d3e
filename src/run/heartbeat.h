/*
 * The signs of life of a command under ripstop run. It keeps a deadline of its own, so that run
 * works without an agent, and passes each beat on to the agent's watch. Any thread.
 */
#ifndef RIPSTOP_RUN_PULSE_H
#define RIPSTOP_RUN_PULSE_H

#include <pthread.h>

#include "watch/watch.h"

struct pulse_reading {
	int64_t beat;  /* CLOCK_MONOTONIC */
	int64_t allow; /* how long the next may take, if that is more than `window` */
	uint64_t step;
	uint64_t count;
};

/* Start it with PTHREAD_MUTEX_INITIALIZER and RIPSTOP_NO_STEP. */
struct pulse {
	pthread_mutex_t lock;
	int64_t window;
	struct ripstop_watch *watch;
	struct pulse_reading last;
};

/* A beat that the command meant: it replaces any allowance. `step` may be RIPSTOP_NO_STEP. */
void pulse_beat(struct pulse *pulse, uint64_t step, int64_t allow);
/* Output, or a touched file. A banner or a log line does not cut short what was allowed for. */
void pulse_activity(struct pulse *pulse);
/* Hands over the agent's watch, which may come late; NULL takes it back. */
void pulse_connect(struct pulse *pulse, struct ripstop_watch *watch);
struct pulse_reading pulse_read(struct pulse *pulse);

#endif
