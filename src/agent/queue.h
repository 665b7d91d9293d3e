/*
 * Shares the agent's processor time among its HTTP clients.
 *
 * Each client (see http_client_name) has a budget of half a core, after an initial burst. A request
 * is served at once while its client is within budget, and otherwise waits. Among waiting clients,
 * the one that has used the least goes first. A flood therefore delays only its sender, and the
 * loop runs between requests. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_QUEUE_H
#define RIPSTOP_AGENT_QUEUE_H

#include "http/server.h"

struct queue_options {
	int64_t burst;	   /* milliseconds of processor time */
	size_t per_client; /* requests that may wait; 429 beyond */
	/* Optional. Returns true to delay a request briefly; it is asked again soon. */
	bool (*must_wait)(const struct http_request *request);
};

struct queue *queue_create(struct event_base *loop, const struct queue_options *options,
			   struct error *err);
/* The server frees the requests that still wait. */
void queue_destroy(struct queue *queue);

/* Calls the handler now or later, and charges the client for it; or it answers 429. */
void queue_add(struct queue *queue, const char *client, struct http_request *request,
	       http_handler *handler, void *arg);
/* Charges the client for processor time on another thread, in microseconds. */
void queue_charge(struct queue *queue, const char *client, int64_t used);
/* While it is paused, every request waits. */
void queue_pause(struct queue *queue, bool paused);

#endif
