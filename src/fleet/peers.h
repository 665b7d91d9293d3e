/*
 * Groups nodes by their hardware, and finds the outliers in each group. A setting is an outlier if
 * more than half of the peers that have it agree on another value. Without such a majority, every
 * value is listed. Pure. Any thread, one at a time for each set.
 */
#ifndef RIPSTOP_FLEET_PEERS_H
#define RIPSTOP_FLEET_PEERS_H

#include "base/json.h"

struct peers;

/* With `links`, ports' states and rates are compared too. NULL without memory. */
struct peers *peers_create(bool links);
void peers_destroy(struct peers *peers);
/* `ports` is the node's GET /v1/ports, and `spec` its spec's digest or "". -1 without memory. */
int peers_add(struct peers *peers, const char *node, const json_t *ports, const char *spec);

/*
 * [{"hardware", "count", "hostlist", "differences": [{"what", "subjects", "value", "usual",
 * "peers", "nodes", "hostlist"}, ...]}, ...]. "usual" is null if there is no majority.
 */
json_t *peers_compare(const struct peers *peers);

#endif
