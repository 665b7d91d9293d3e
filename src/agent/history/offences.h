/*
 * Picks the outages that count for `repeat_offender`: those that are not excused, and whose part is
 * still in the node. A mount's do not count, as its server fails for every node at once. Pure. Any
 * thread.
 */
#ifndef RIPSTOP_AGENT_HISTORY_OFFENCES_H
#define RIPSTOP_AGENT_HISTORY_OFFENCES_H

#include "model/history.h"

/* Replaces the list, or without memory leaves it as it was. Free its `items`. */
int offences_find(struct offences *offences, const json_t *outages, const json_t *hardware);

#endif
