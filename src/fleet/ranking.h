/* Ranks the parts of a fleet by their outages. Start it as {0}. Pure. One thread at a time. */
#ifndef RIPSTOP_FLEET_RANKING_H
#define RIPSTOP_FLEET_RANKING_H

#include "base/json.h"

struct ranking {
	struct outage *outages;
	size_t count;
};

/*
 * Takes in the "outages" of a node's history, and keeps references to them. `node` must outlive the
 * ranking. `offset` is the node's clock minus ours. -1 without memory.
 */
int ranking_add(struct ranking *ranking, const char *node, const json_t *outages, int64_t offset);
/*
 * {"offenders", "places", "excused"} for that window. Call it once. `listed` is as for
 * offenders_run. NULL without memory.
 */
json_t *ranking_finish(struct ranking *ranking, int64_t since, int64_t until, json_t *listed);
void ranking_free(struct ranking *ranking);

#endif
