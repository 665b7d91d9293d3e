/* The routes under /v1/probe, which are all writes. The loop's thread. */
#ifndef RIPSTOP_AGENT_PROBES_ROUTES_H
#define RIPSTOP_AGENT_PROBES_ROUTES_H

#include "agent/probes/local.h"
#include "agent/probes/sessions.h"

struct probe_routes {
	struct agent *agent;
	struct results *results;
	struct local *local;
	struct sessions *sessions;
};

/* `routes` must last as long as the agent serves. */
int probe_routes_serve(struct probe_routes *routes, struct error *err);

#endif
