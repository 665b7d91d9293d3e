/* The HTTP server: which requests reach a route, and when. The loop's thread. */
#ifndef RIPSTOP_AGENT_API_H
#define RIPSTOP_AGENT_API_H

#include "agent/config.h"
#include "agent/reads.h"

/* Listens at once, so that a second agent fails early; requests wait for api_open. */
struct api *api_create(struct event_base *loop, const struct config *config, struct reads *reads,
		       struct committer *committer, struct error *err);
void api_destroy(struct api *api);
void api_open(struct api *api);

/* `arg` goes to the handler. Any method but GET needs the right to write. */
int api_add_route(struct api *api, const struct route *route, void *arg, struct error *err);
int api_add_routes(struct api *api, const struct route *routes, void *arg, struct error *err);
/* GET /, which lists the routes. */
int api_add_index(struct api *api, struct error *err);

int api_status(const struct api *api, json_t *status);

#endif
