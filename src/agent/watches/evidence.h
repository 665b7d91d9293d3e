/* What this node knows of a job, in the form that explain/explain.h gives. */
#ifndef RIPSTOP_AGENT_WATCHES_EVIDENCE_H
#define RIPSTOP_AGENT_WATCHES_EVIDENCE_H

#include "agent/part.h"
#include "agent/watches/thread.h"

/* What the loop's thread gathers for the worker. */
struct evidence {
	struct agent *agent;
	struct watch_thread *thread;
	const char *job; /* the request's; NULL in a list of every job's watches */
	char node[sizeof((struct snapshot *)0)->hostname];
	int64_t now;
	struct watch_list watches;
	bool truncated;
};

/* These write the bodies of GET /v1/watches and GET /v1/evidence. Any thread. */
int evidence_write_watches(void *evidence, struct buf *body, struct error *err);
int evidence_write(void *evidence, struct buf *body, struct error *err);
void evidence_destroy(void *evidence);

#endif
