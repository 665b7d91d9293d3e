/*
 * When the node is read: at each interval, and early when the kernel signals a change. A judgement
 * follows each reading. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_SWEEPS_H
#define RIPSTOP_AGENT_SWEEPS_H

#include "agent/config.h"
#include "agent/judging.h"

struct sweeps_deps {
	struct event_base *loop;
	const struct config *config;
	struct node *node;
	struct judging *judging;
	struct far_ends *far_ends;
	void (*ready)(void *arg); /* once, when the first sweep has been judged */
	void (*tick)(void *arg);  /* each second or state interval, whichever is shorter */
	void *arg;
};

/* Asks for the first sweep. */
struct sweeps *sweeps_create(const struct sweeps_deps *deps, struct error *err);
void sweeps_destroy(struct sweeps *sweeps);

int sweeps_status(const struct sweeps *sweeps, json_t *status);
void sweeps_metrics(const struct sweeps *sweeps, struct buf *out);

#endif
