/* The routes that show and change the spec. The loop's thread. */
#ifndef RIPSTOP_AGENT_ROUTES_SPEC_H
#define RIPSTOP_AGENT_ROUTES_SPEC_H

#include "agent/api.h"
#include "agent/spec_updates.h"

struct spec_routes {
	struct node *node;
	struct recorder *recorder;
	struct judging *judging;
	struct specs *specs;
	struct spec_updates *updates;
};

/* `routes` must outlast the server. */
int spec_routes_add(struct spec_routes *routes, struct api *api, struct error *err);

#endif
