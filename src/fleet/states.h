/* Gathers the marks of a fleet's nodes. It blocks. Any thread, one at a time for each set. */
#ifndef RIPSTOP_FLEET_STATES_H
#define RIPSTOP_FLEET_STATES_H

#include "fleet/marks.h"

struct states {
	const struct fleet *fleet;
	json_t **items; /* as state_read gives them; NULL for a fit node that has no mark */
};

int states_init(struct states *states, const struct fleet *fleet, struct error *err);
void states_free(struct states *states);
/* Takes a node's answer to GET /v1/status. -1 without memory. */
int states_add(struct states *states, const struct answer *answer);
/*
 * Call it after the last answer. It asks older agents for what they left out, and applies the
 * breaker.
 */
int states_finish(struct states *states, struct error *err);

/*
 * Groups the nodes that have equal marks, most urgent first: [{"mark", "hostlist", "count",
 * "summary"}, ...]
 */
json_t *states_groups(const struct states *states);

#endif
