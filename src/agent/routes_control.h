/* The routes that clear findings, and start or end maintenance. The loop's thread. */
#ifndef RIPSTOP_AGENT_ROUTES_CONTROL_H
#define RIPSTOP_AGENT_ROUTES_CONTROL_H

#include "agent/api.h"
#include "agent/status.h"

struct control_routes {
	struct recorder *recorder;
	struct judging *judging;
	struct maintenance *maintenance;
	struct parts *parts;
	const struct status *status;
};

/* `routes` must outlast the server. */
int control_routes_add(struct control_routes *routes, struct api *api, struct error *err);

#endif
