/* The routes that report the state of the node, and its events. The loop's thread. */
#ifndef RIPSTOP_AGENT_ROUTES_READ_H
#define RIPSTOP_AGENT_ROUTES_READ_H

#include "agent/api.h"
#include "agent/bodies.h"

struct read_routes {
	struct node *node;
	struct recorder *recorder;
	struct bodies *bodies;
	const struct status *status;
	struct history *history;
};

/* `routes` must outlast the server. */
int read_routes_add(struct read_routes *routes, struct api *api, struct error *err);

#endif
