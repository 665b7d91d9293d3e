/* Runs a whole probe between one node's own ports. It blocks. Any thread. */
#ifndef RIPSTOP_PROBE_NODE_H
#define RIPSTOP_PROBE_NODE_H

#include "pairing/plan.h"
#include "probe/session.h"

#define PROBE_DEFAULT_TIMEOUT (2 * MINUTE)

struct probe_run {
	struct probe_setup *setup;   /* its `skipped` are brought up to date */
	const char *root;	     /* NULL for "/" */
	int64_t timeout;	     /* ending the helpers can take a second more */
	const atomic_bool *stopping; /* may be NULL */

	bool timed_out; /* a result: the plan had more to try */
};

/*
 * Returns the plan, with its paths and outcomes, for the caller to destroy. Its ports are those of
 * the setup. A probe that was stopped has no result: that is NULL with ECANCELED.
 */
struct probe_plan *probe_node(struct probe_run *run, struct error *err);

#endif
