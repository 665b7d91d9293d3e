/*
 * Records what each recent push replaced on each node, so that it can be rolled back.
 *
 * The file is {"version": 1, "pushes": [{"spec": TEXT, "earlier": [TEXT or null, ...], "nodes":
 * {NAME: index in "earlier"}, "sound": {NAME: true}}, ...]}, with the newest push last. A null
 * stands for no pushed spec. "sound" is optional. It lists the nodes that were healthy before the
 * push and lost no checks by it, so a rollback should find no fault on them.
 *
 * Any thread, and several processes.
 */
#ifndef RIPSTOP_FLEET_RECORD_H
#define RIPSTOP_FLEET_RECORD_H

#include "base/json.h"

#define RECORD_MOST_PUSHES 20

/*
 * Stores that `spec` is about to replace what `replaced` holds: {NAME: TEXT or null}. It adds to
 * an earlier push of the same spec, so that a push that is run again can be undone as one.
 */
int record_add(const char *path, const char *spec, json_t *replaced, json_t *expect_healthy,
	       struct error *err);
/* {"spec", "replaced", "sound"} of the push of `spec` or, for NULL, of the last push. */
json_t *record_find(const char *path, const char *spec, struct error *err);

#endif
