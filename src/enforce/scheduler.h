/*
 * What enforcement needs of a scheduler, for one node. The bridges fill it in. The calls block.
 * Any thread, one at a time.
 */
#ifndef RIPSTOP_ENFORCE_SCHEDULER_H
#define RIPSTOP_ENFORCE_SCHEDULER_H

#include <stdatomic.h>

#include "enforce/breaker.h"
#include "enforce/facts.h"

/* Who keeps jobs off the node. */
enum holder { HELD_BY_NONE, HELD_BY_US, HELD_BY_OTHER };

struct node_state {
	enum holder holder;
	struct mark mark;   /* of another holder, only the reason */
	bool busy;	    /* jobs are known to run there still */
	bool maybe_stale;   /* the scheduler answered from a cache, in which jobs may outlast their
			     * end
			     */
	bool has_leftovers; /* someone removed our mark but for a part, which should go too */
	bool amended;	    /* the scheduler has added to the reason, which is to be written anew */
	bool down;	    /* it would get no job without our mark either, and so is not counted */
	bool rebooting;	    /* a reboot or power-down is due, which a new job would put off */
	bool powering_up;   /* a mark would kill the job that waits for the node */
};

struct scheduler;

struct scheduler_type {
	const char *name;      /* "slurm" */
	const char *verb_out;  /* "drained" */
	const char *verb_back; /* "resumed" */

	int (*read)(struct scheduler *scheduler, struct node_state *node_state, struct error *err);
	/* Lists the nodes that we hold and that count. `limits` is as for census_is_enough. */
	int (*count)(struct scheduler *scheduler, const struct breaker_limits *limits,
		     struct census *census, struct error *err);
	/* Sets or replaces our mark, or with NULL removes it. Never touches another holder's. */
	int (*write)(struct scheduler *scheduler, const struct mark *mark, struct error *err);
	/*
	 * Optional, before a node returns. If the scheduler would itself have taken the node out
	 * since that time, but for our mark, this gives the node the scheduler's own reason, copies
	 * that to `theirs` and returns 1.
	 */
	int (*hand_over)(struct scheduler *scheduler, int64_t since, struct mark *theirs,
			 struct error *err);
	/* After a `read`, which cannot afford to make sure: whether jobs run on the node. */
	int (*is_busy)(struct scheduler *scheduler, struct error *err);
	/* Optional: shows the verdict and a list of events to the scheduler's users. */
	int (*publish)(struct scheduler *scheduler, const struct enforce_facts *facts,
		       const json_t *events, struct error *err);
	void (*destroy)(struct scheduler *scheduler);
};

/* The first member of a bridge's own struct. */
struct scheduler {
	const struct scheduler_type *type;
	char node[NODE_NAME_SIZE];
	const atomic_bool *cancel; /* the caller's to set: it ends a call early */
	int64_t retry_after;	   /* the bridge's to raise, when it is told to slow down */
};

#endif
