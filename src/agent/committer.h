/*
 * Decides when the journal commits, and lets callers wait for a commit without blocking the loop.
 * The loop's thread.
 */
#ifndef RIPSTOP_AGENT_COMMITTER_H
#define RIPSTOP_AGENT_COMMITTER_H

#include "agent/store_wait.h"
#include "journal/journal.h"

struct event_base;

/* Called when storing begins to fail, and with NULL when it works again. */
typedef void committer_listener(void *arg, const char *failure);

struct committer *committer_create(struct event_base *loop, struct journal *journal,
				   int64_t max_age, committer_listener *listener, void *arg,
				   struct error *err);
void committer_destroy(struct committer *committer);

/* Commits the journal's changes at the end of this turn of the loop, or as soon after as it can. */
void committer_request(struct committer *committer);
/* Also checks the file for damage, even if nothing has changed. */
void committer_check(struct committer *committer);
/* See agent_await_stored in part.h. */
void committer_await(struct committer *committer, int64_t timeout, store_callback *done, void *arg);
/*
 * The same for a reader of the journal, who cannot read during a commit. On a slow disk its wait
 * ends with the current commit, even if that leaves changes unstored.
 */
void committer_await_readable(struct committer *committer, store_callback *done, void *arg);
/*
 * For shutdown: blocks until all changes are stored, a commit fails, or a commit has taken
 * STORE_HUNG_AFTER. It ends every wait, and later waits end at once. Accepts NULL.
 */
void committer_flush(struct committer *committer);

/* Whether there are changes that are not on disk yet, and the disk is not known to be slow. */
bool committer_stores_soon(const struct committer *committer);
/* Why changes cannot be stored at present, or NULL. */
const char *committer_failure(const struct committer *committer);

#endif
