/* Runs a probe between the node's own ports, and takes in its result. The loop's thread. */
#ifndef RIPSTOP_AGENT_PROBES_LOCAL_H
#define RIPSTOP_AGENT_PROBES_LOCAL_H

#include "agent/probes/results.h"
#include "agent/probes/turn.h"
#include "probe/report.h"

struct local_order {
	const char *by;
	bool force;
	int64_t timeout;
	/*
	 * Called once, later, when the verdict has the result and the turn is free. If there is no
	 * result, `report` is NULL and `why` says why. It is not called if the agent stops first.
	 */
	void (*done)(void *arg, const struct probe_report *report, const char *why);
	void *arg;
};

struct local *local_create(struct agent *agent, struct turn *turn, struct results *results,
			   struct error *err);
void local_destroy(struct local *local);

/* Fails as turn_begin does. */
int local_start(struct local *local, const struct local_order *order, struct error *err);

#endif
