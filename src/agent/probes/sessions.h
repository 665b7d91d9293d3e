/* This node's side of a probe between nodes, which a coordinator drives. The loop's thread. */
#ifndef RIPSTOP_AGENT_PROBES_SESSIONS_H
#define RIPSTOP_AGENT_PROBES_SESSIONS_H

#include "agent/probes/requests.h"
#include "agent/probes/results.h"
#include "agent/probes/turn.h"

struct sessions *sessions_create(struct agent *agent, struct turn *turn, struct results *results,
				 struct error *err);
void sessions_destroy(struct sessions *sessions);

/* Each of these answers the HTTP request, now or later. */
void sessions_open(struct sessions *sessions, struct http_request *http,
		   const struct probe_request *request);
/* For ROUTE_CONNECT, ROUTE_RUN and ROUTE_CHECK. */
void sessions_step(struct sessions *sessions, struct http_request *http,
		   const struct probe_request *request);
void sessions_close(struct sessions *sessions, struct http_request *http, const char *name);

/* Fails, and says why, unless that session is open and waits for its next step. */
int sessions_check_waiting(const struct sessions *sessions, const char *name, struct error *err);

#endif
