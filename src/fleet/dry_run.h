/*
 * In a dry run no node is really out, so each agent sees room for its own node. This simulates the
 * breaker for all of them together. Pure. Any thread.
 */
#ifndef RIPSTOP_FLEET_DRY_RUN_H
#define RIPSTOP_FLEET_DRY_RUN_H

#include "base/json.h"

/*
 * `entries` are all that one scheduler's agents gave in "enforce" and that are out or would be.
 * Those for which the breaker would have no room get "no_room". Where no agent states the breaker's
 * limits, they follow from an entry's "max_out" and from `nodes`. -1 without memory.
 */
int dry_run_apply_breaker(json_t *entries, size_t nodes);

#endif
