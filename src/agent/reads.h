/*
 * Serves the reads whose cost grows with the journal or with the number of watches. They run on a
 * thread, one at a time, which also bounds the memory of their replies. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_READS_H
#define RIPSTOP_AGENT_READS_H

#include "agent/offload.h"
#include "agent/recorder.h"
#include "agent/route.h"

struct read_route {
	struct reads *reads;
	const struct read_type *type;
	void *arg;
};

struct reads *reads_create(struct event_base *loop, struct offload *offload,
			   struct recorder *recorder, struct error *err);
/* The offloaded work must have ended, and the recorder must have stopped. */
void reads_destroy(struct reads *reads);

/* The handler of such a route. `arg` is a struct read_route. */
void reads_serve(struct http_request *request, void *arg);

#endif
