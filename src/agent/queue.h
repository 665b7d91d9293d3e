/*
 * Shares the agent's processor time among those who send requests.
 *
 * Each client (see http_client_name) may use half of a core, after a first burst. A request is
 * served at once while its client is within that ration, and otherwise waits. Of those who wait,
 * the client who has used least goes first. So a flood delays only the one who sends it, and the
 * loop has its turn in between. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_QUEUE_H
#define RIPSTOP_AGENT_QUEUE_H

#include "http/server.h"

struct queue_options {
	int64_t burst;	   /* milliseconds of processor time */
	size_t per_client; /* requests that may wait; 429 beyond */
	/* Optional: whether the request must go on waiting, for a reason that soon passes. */
	bool (*must_wait)(const struct http_request *request);
};

struct queue *queue_create(struct event_base *loop, const struct queue_options *options,
			   struct error *err);
/* The requests that wait are the server's to free. */
void queue_destroy(struct queue *queue);

/* Calls the handler now or later, and charges the client for it; or it answers 429. */
void queue_add(struct queue *queue, const char *client, struct http_request *request,
	       http_handler *handler, void *arg);
/* For work that was done elsewhere, in microseconds. */
void queue_charge(struct queue *queue, const char *client, int64_t used);
/* While it is paused, every request waits. */
void queue_pause(struct queue *queue, bool paused);

#endif
