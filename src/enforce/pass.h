/*
 * One pass of enforcement: read the node's state, apply the rule and the breaker, and report what
 * was done. All I/O goes through the scheduler that it is given. Any thread.
 */
#ifndef RIPSTOP_ENFORCE_PASS_H
#define RIPSTOP_ENFORCE_PASS_H

#include "base/clock.h"
#include "enforce/rule.h"

#define EVENT_NODE_TAKEN_OUT "node_taken_out"
#define EVENT_NODE_ADOPTED "node_adopted"
#define EVENT_NODE_REWORDED "node_reworded"
#define EVENT_NODE_PUT_BACK "node_put_back"
#define EVENT_NODE_STEPPED_BACK "node_stepped_back"
#define EVENT_NODE_FOUND_BACK "node_found_back"
#define EVENT_NODE_LEFT_ALONE "node_left_alone"
#define EVENT_NODE_LATCHED "node_latched"
#define EVENT_NODE_UNLATCHED "node_unlatched"
#define EVENT_NODE_HELD "node_held"
#define EVENT_NODE_HOLD_ENDED "node_hold_ended"
#define EVENT_NODE_LEFT_OUT "node_left_out"
#define EVENT_NODE_EMPTY "node_empty"
#define EVENT_BREAKER_TRIPPED "breaker_tripped"
#define EVENT_BREAKER_RESET "breaker_reset"

/*
 * Within this time, any agent that counted before our write has written its own mark or given up.
 */
#define SETTLE_TIME (2 * MINUTE)

/* What the operator's `ripstop clear` ends. */
enum clear {
	CLEAR_LATCH = 1 << 0,
	CLEAR_HOLD = 1 << 1,
	CLEAR_BOUNCE = 1 << 2, /* the latest outage no longer counts as a bounce */
};

struct enforce_pass {
	struct scheduler *scheduler;
	const struct enforce_policy *policy;
	struct enforce_facts facts;
	struct enforce_memory memory; /* updated even if the pass fails */
	int64_t (*clock)(void);	      /* the wall clock */
	const atomic_bool *stale;     /* if set, the facts are too old to act on; or NULL */
	unsigned clear;		      /* flags of enum clear */

	/* Results. */
	json_t *events;		      /* a list for the journal, or NULL; the caller frees it */
	bool acted;		      /* it changed the mark */
	bool wants_check;	      /* or, for an unfit node, the probe that is due */
	bool has_read;		      /* the scheduler answered */
	struct node_state node_state; /* as the pass left it; in a dry run, as it would be */
	struct breaker_state breaker; /* all zero unless it counted */
	int64_t soon;		      /* if not 0, the next pass should come within this time */
	int empty;		      /* in a maintenance, whether no job is left; else UNKNOWN */
	struct error empty_error;     /* why `empty` is unknown, or "" */
};

/* A pass that fails can be run again. */
int enforce_pass_run(struct enforce_pass *pass, struct error *err);

#endif
