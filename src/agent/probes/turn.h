/*
 * The right to probe, which one caller has at a time. A turn begins with a fresh reading of who
 * holds queue pairs. While it lasts that reading is repeated, and the turn is stopped when a job
 * arrives or a maintenance starts. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_PROBES_TURN_H
#define RIPSTOP_AGENT_PROBES_TURN_H

#include "agent/part.h"
#include "probe/setup.h"

enum { PROBE_BY_SIZE = 96 };

struct turn_request {
	char by[PROBE_BY_SIZE]; /* who wants it: "the schedule", or a peer's address */
	bool force;		/* it takes ports that jobs use, and no job stops it */
	/* Called once, from a timer. It gets the setup to free, or NULL if the turn was stopped. */
	void (*ready)(void *arg, struct probe_setup *setup);
	/* Optional. Called if the turn is stopped after `ready`. */
	void (*stopped)(void *arg);
	void *arg;
};

struct turn *turn_create(struct agent *agent, struct error *err);
void turn_destroy(struct turn *turn);

/* Fails with errno EBUSY while another caller has it. Otherwise call turn_end after `ready`. */
int turn_begin(struct turn *turn, const struct turn_request *request, struct error *err);
void turn_end(struct turn *turn);
/* Who has it, or NULL. */
const char *turn_holder(const struct turn *turn);

/* Sets the flag below. Only the first reason counts. It does nothing between turns. */
void turn_stop(struct turn *turn, const char *why);
/* The same, unless the turn is forced. */
void turn_yield(struct turn *turn, const char *why);
/* For the calls of probe/session.h. Any thread may read it. */
const atomic_bool *turn_stopping(const struct turn *turn);
/* NULL unless it was stopped. */
const char *turn_why_stopped(const struct turn *turn);

/* Call it after each judgement. */
void turn_judged(struct turn *turn);

#endif
