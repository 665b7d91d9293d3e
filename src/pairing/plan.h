/*
 * Chooses which ports test each other, in rounds in which all pairs work at once. Call
 * probe_plan_next, record what its pairs measure, and repeat until it gives no pair or time is up.
 * Pure. Any thread, one at a time.
 */
#ifndef RIPSTOP_PAIRING_PLAN_H
#define RIPSTOP_PAIRING_PLAN_H

#include "model/probe.h"

enum probe_scope {
	PROBE_NODE,  /* every pair of up to 8 ports, in up to 7 rounds; then up to 3 for suspects */
	PROBE_FLEET, /* one partner on the same rail for each port; then up to 3 for suspects */
};

struct probe_pair {
	size_t a, b; /* indexes of ports */
};

/*
 * It copies the ports. `cross_rail` is the spec's, or UNKNOWN; a fleet's pairs never cross rails.
 * NULL without memory.
 */
struct probe_plan *probe_plan_create(const struct probe_port *ports, size_t count,
				     enum probe_scope scope, int cross_rail);
void probe_plan_destroy(struct probe_plan *plan);

/*
 * Begins a round, in which no port has two pairs. The pairs last until the next call. `count` is 0
 * when nothing more is to be learnt. Returns -1 without memory.
 */
int probe_plan_next(struct probe_plan *plan, const struct probe_pair **pairs, size_t *count);
/* One direction of a pair of this round; record both. Returns -1 without memory. */
int probe_plan_record(struct probe_plan *plan, const struct probe_path *path);
/* Leaves a port out from now on, as when a job arrives or its agent is lost. It is not tested. */
void probe_plan_skip(struct probe_plan *plan, size_t port, const char *reason);

/* One for each port, from what is recorded so far. They last until the next call; or NULL. */
const struct probe_outcome *probe_plan_outcomes(struct probe_plan *plan);
const struct probe_port *probe_plan_ports(const struct probe_plan *plan, size_t *count);
const struct probe_path *probe_plan_paths(const struct probe_plan *plan, size_t *count);
size_t probe_plan_rounds(const struct probe_plan *plan);

#endif
