/* What this node knows about a job, in the format that explain/explain.h describes. */
#ifndef RIPSTOP_AGENT_WATCHES_EVIDENCE_H
#define RIPSTOP_AGENT_WATCHES_EVIDENCE_H

#include "agent/part.h"
#include "agent/watches/thread.h"
#include "trace/evidence.h"

/* The loop prepares this for the thread that serves the read. */
struct evidence {
	struct agent *agent;
	struct watch_thread *thread;
	const char *job; /* the request's; NULL in a list of every job's watches */
	char node[sizeof((struct snapshot *)0)->hostname];
	int64_t now;
	struct trace_reader reader;
	struct watch_answer listed;
	bool truncated;
};

/* These wait for the list of watches, and write the bodies of GET /v1/watches and /v1/evidence. */
int evidence_write_watches(void *arg, struct buf *body, struct error *err);
int evidence_write(void *arg, struct buf *body, struct error *err);
void evidence_destroy(void *evidence);

#endif
