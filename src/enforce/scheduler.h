/*
 * What enforcement needs from a scheduler, for one node. src/slurm and src/kube implement it. The
 * calls block. Any thread, one at a time.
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
	struct mark mark;   /* for another holder, only the reason is set */
	bool busy;	    /* jobs still run on the node */
	bool maybe_stale;   /* `busy` came from a cache, and the jobs may have ended */
	bool has_leftovers; /* someone removed our mark, but left a part of it behind */
	bool amended;	    /* the scheduler added to our reason, so it must be rewritten */
	bool down;	    /* it gets no jobs even without our mark, so it is not counted */
	bool rebooting;	    /* a reboot or power-down is due, which a new job would put off */
	bool powering_up;   /* a mark would kill the job that waits for the node */
};

struct scheduler;

struct scheduler_type {
	const char *name;      /* "slurm" */
	const char *verb_out;  /* "drained" */
	const char *verb_back; /* "resumed" */

	int (*read)(struct scheduler *scheduler, struct node_state *node_state, struct error *err);
	/* Lists the nodes that have a counted mark. It may stop early; see census_is_enough. */
	int (*count)(struct scheduler *scheduler, const struct breaker_limits *limits,
		     struct census *census, struct error *err);
	/* Sets or replaces our mark, or with NULL removes it. Never touches another holder's. */
	int (*write)(struct scheduler *scheduler, const struct mark *mark, struct error *err);
	/*
	 * Optional; called before a node returns. Our mark may have hidden a fault for which the
	 * scheduler would have taken the node out after `since`. If so, this gives the node the
	 * scheduler's own reason, copies that to `theirs` and returns 1.
	 */
	int (*hand_over)(struct scheduler *scheduler, int64_t since, struct mark *theirs,
			 struct error *err);
	/* Whether jobs run on the node. It follows a `read`, and is exact but more costly. */
	int (*is_busy)(struct scheduler *scheduler, struct error *err);
	/* Optional: shows the verdict and a list of events to the scheduler's users. */
	int (*publish)(struct scheduler *scheduler, const struct enforce_facts *facts,
		       const json_t *events, struct error *err);
	void (*destroy)(struct scheduler *scheduler);
};

/* The first member of each implementation's own struct. */
struct scheduler {
	const struct scheduler_type *type;
	char node[NODE_NAME_SIZE];
	const atomic_bool *cancel; /* set by the caller, to end a call early */
	int64_t retry_after;	   /* raised by the implementation when the server throttles it */
};

#endif
