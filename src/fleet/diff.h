/* Finds the nodes that differ from others of the same hardware. It needs no spec. Any thread. */
#ifndef RIPSTOP_FLEET_DIFF_H
#define RIPSTOP_FLEET_DIFF_H

#include "fleet/ask.h"
#include "model/finding.h"

/*
 * {"version", "kinds": as from peers_compare, "unreachable": [{"hostlist", "count", "summary"}]}.
 * With `links`, ports' states and rates are compared too.
 */
json_t *diff_run(const struct fleet *fleet, bool links, struct error *err);
/* Unknown if a node did not answer, else degraded if any differs. */
enum verdict diff_verdict(const json_t *diff);
void diff_text(const json_t *diff, struct buf *out);

#endif
