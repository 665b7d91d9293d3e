/*
 * Distinguishes one switch's fault from separate faults of many nodes. Cables fail one at a time,
 * so links that are lost at the same moment have a common cause. Start it as {0}. Pure. Any thread,
 * one at a time.
 */
#ifndef RIPSTOP_FLEET_SWITCHES_H
#define RIPSTOP_FLEET_SWITCHES_H

#include "base/clock.h"
#include "model/finding.h"

#define SWITCH_WINDOW (30 * SECOND)
#define SWITCH_LEAST_NODES 3

struct losses {
	struct loss *items;
	size_t count;
};

/*
 * Notes the links that a node's findings say are lost. `node` must outlive `losses`. `offset` is
 * the node's clock minus ours. -1 without memory.
 */
int losses_add(struct losses *losses, const char *node, const json_t *findings, int64_t offset);
/*
 * [{"switch", "rails", "nodes", "hostlist", "since", "message", "action", "findings"}, ...].
 * "findings" are those that the switch explains, each as {"node", "code", "subject"}.
 */
json_t *losses_suspects(struct losses *losses);
void losses_free(struct losses *losses);

#endif
