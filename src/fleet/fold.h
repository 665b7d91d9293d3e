/* Folds the events that struck many nodes at once into one row. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_FOLD_H
#define RIPSTOP_FLEET_FOLD_H

#include "base/json.h"

/*
 * Takes the "events" of events_run, and gives rows in the same order: [{"time", "last", "hostlist",
 * "count", "kind", "severity", "code", "subject", "text"}, ...]. "text" is safe for a terminal.
 * NULL without memory.
 */
json_t *events_fold(const json_t *events);

#endif
