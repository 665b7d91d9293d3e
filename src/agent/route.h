/* How a route of the agent's HTTP API is described. The loop's thread, but for `work`. */
#ifndef RIPSTOP_AGENT_ROUTE_H
#define RIPSTOP_AGENT_ROUTE_H

#include "http/server.h"

/* A GET whose cost grows with the journal or with the jobs. Such reads take turns on a thread. */
struct read_type {
	/* Copies what `work` needs, or replies and gives NULL. The request outlasts `destroy`. */
	void *(*prepare)(struct http_request *request, void *arg);
	/* On the thread: writes the JSON of the reply. */
	int (*work)(void *read, struct buf *body, struct error *err);
	void (*destroy)(void *read);
	bool uses_journal; /* so it waits for earlier events to be stored, and may get a 503 */
	const struct read_type *for_writers; /* optional: serves the callers who may write */
};

/* A table of routes ends with {0}. */
struct route {
	const char *method, *path;
	http_handler *handler;
	bool has_dry_run;	      /* its handler honours ?dry_run */
	const struct read_type *read; /* in place of a handler */
	bool shows_findings;	      /* a GET that first gives a commit a moment to store them */
};

#endif
