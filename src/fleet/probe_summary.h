/* Sums up a probe between nodes. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_PROBE_SUMMARY_H
#define RIPSTOP_FLEET_PROBE_SUMMARY_H

#include "fleet/probe.h"

/* By this probe alone. A port that should have been tested and was not makes it unknown. */
enum verdict probed_node_verdict(const struct probed_node *node);
enum verdict fleet_probe_verdict(const struct fleet_probe *probe);
/* Whether the port did badly, together with most others of its switch or rail. */
bool probed_port_shares_switch(const struct probed_port *port);

/*
 * {"verdict", "reason", "rounds", "counts", "switches", "not_tested", "not_recorded", "rails"}, as
 * in ripstop-fleet(1). NULL without memory.
 */
json_t *fleet_probe_summary(const struct fleet_probe *probe);

#endif
