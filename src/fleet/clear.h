/* Clears a finding on many nodes, and says which are still out. It blocks. One thread at a time. */
#ifndef RIPSTOP_FLEET_CLEAR_H
#define RIPSTOP_FLEET_CLEAR_H

#include "fleet/ask.h"
#include "fleet/outcomes.h"

struct clear_order {
	const char *code;
	const char *subject; /* NULL for every subject */
	bool dry_run;
};

/* Start it as {0}. */
struct clearing {
	struct outcomes outcomes;
	struct cleared_node *nodes;
};

enum clear_result { CLEAR_DONE, CLEAR_NOT_DONE, CLEAR_MISSED };

/* Refuses a code that does not exist, and a subject that cannot be sent. */
int clear_check(const struct clear_order *order, struct error *err);
/* Returns a clear_result, or -1. */
int clear_run(const struct fleet *fleet, const struct clear_order *order, struct clearing *clearing,
	      struct error *err);
/* As outcomes_to_json, with "verdict" and "out" for each node. */
json_t *clearing_to_json(const struct clearing *clearing);
void clearing_free(struct clearing *clearing);

#endif
