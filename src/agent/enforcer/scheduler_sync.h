/*
 * Keeps the node's state in one scheduler in line with the facts. It runs a pass on a worker
 * whenever they change, and otherwise at growing intervals. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_ENFORCER_SCHEDULER_SYNC_H
#define RIPSTOP_AGENT_ENFORCER_SCHEDULER_SYNC_H

#include "agent/part.h"
#include "enforce/pass.h"

struct scheduler_sync;

struct scheduler_sync_options {
	struct agent *agent;
	const struct enforce_policy *policy;
	bool acts; /* else it only publishes */
	/* Called when only the return check keeps the node out. */
	void (*wants_check)(void *arg);
	void *arg;
};

struct scheduler_sync_view {
	const char *scheduler;
	const char *node;
	bool acts;
	const struct enforce_memory *memory;
	unsigned clearing; /* flags of enum clear that no finished pass has applied yet */
	const struct node_state *node_state; /* at the last pass that could read it */
	const struct breaker_state *breaker; /* at the last count */
	int empty;			     /* see struct enforce_pass */
	const char *empty_error;
	const char *last_error; /* why the last pass failed, or NULL */
};

/*
 * Takes ownership of the scheduler, even on failure. Given NULL, it fails and leaves `err` alone.
 */
struct scheduler_sync *scheduler_sync_create(struct scheduler *scheduler,
					     const struct scheduler_sync_options *options,
					     struct error *err);
void scheduler_sync_destroy(struct scheduler_sync *sync);

/* Starts a pass if the facts have changed, and is cheap otherwise. */
void scheduler_sync_set_facts(struct scheduler_sync *sync, const struct enforce_facts *facts);
/*
 * Checks again whether the node is empty, since someone may have returned it since the last pass.
 */
void scheduler_sync_maintenance_started(struct scheduler_sync *sync);
/* Makes a pass as soon as it can. */
void scheduler_sync_wake(struct scheduler_sync *sync);
/*
 * Handles `ripstop clear`, and returns whether that ends the latch or the hold. `code` and
 * `subject` may be NULL.
 */
bool scheduler_sync_clear(struct scheduler_sync *sync, const char *code, const char *subject);
/* Ends a hold for a report of this name that was lost with the journal. */
void scheduler_sync_reported_ok(struct scheduler_sync *sync, const char *name);
struct scheduler_sync_view scheduler_sync_view(const struct scheduler_sync *sync);

#endif
