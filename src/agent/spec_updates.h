/* Brings edits of the spec's files, and pushes, into force, one at a time. The loop's thread. */
#ifndef RIPSTOP_AGENT_SPEC_UPDATES_H
#define RIPSTOP_AGENT_SPEC_UPDATES_H

#include "agent/specs.h"

/* Reads the files before it returns, but waits no longer than FILE_READ_DEADLINE. */
struct spec_updates *spec_updates_create(struct event_base *loop, const struct spec_paths *paths,
					 struct specs *specs, struct node *node, struct error *err);
/* Fails the pushes that have not ended, with ECANCELED. */
void spec_updates_destroy(struct spec_updates *updates);

/* Looks for an edit, and loads it once it has stopped changing. */
void spec_updates_poll(struct spec_updates *updates);
/* Loads the files without waiting for them to stop changing. */
void spec_updates_reload(struct spec_updates *updates);
/* Call it after each judgement, for which a push may be waiting. */
void spec_updates_judged(struct spec_updates *updates);

/* The caller owns a push and its texts, and keeps them until the push has ended. */
struct push {
	const char *text; /* the new pushed layer; NULL drops it */
	size_t len;
	const char *by; /* who sent it, for the event */
	/*
	 * Optional, for a push that edits the pushed layer. Called when its turn has come and the
	 * files are freshly loaded, to set `text`. Returning false ends the push, without `done`.
	 */
	bool (*make_text)(struct push *push);
	/* If set, nothing is stored, and the push ends in this call unless it fails before. */
	void (*dry_run)(struct push *push, const struct spec_version *version);
	/*
	 * `error` is 0 once the push is on disk and the node has been judged by it. Otherwise it is
	 * an errno value: EINVAL for a wrong spec, ETIMEDOUT while the files hang, EBUSY if too
	 * many wait.
	 */
	void (*done)(struct push *push, int error, const char *message);
	struct push *next; /* private */
};

/* Pushes take effect in the order of these calls. `done` may be called before this returns. */
void spec_updates_push(struct spec_updates *updates, struct push *push);

int spec_updates_status(const struct spec_updates *updates, json_t *status);

#endif
