/*
 * The agent's use of the journal: when it commits and tries again, and how the parts hear of
 * events. All that is recorded in one turn of the loop is one transaction. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_RECORDER_H
#define RIPSTOP_AGENT_RECORDER_H

#include "journal/journal.h"

struct event_base;

/* Called for each event, in order. It may record more. */
typedef void recorder_listener(void *arg, const json_t *event);

struct recorder *recorder_create(struct event_base *loop, const char *state_dir,
				 const struct journal_limits *limits, recorder_listener *listener,
				 void *arg, struct error *err);
/* Commits what is left. */
void recorder_destroy(struct recorder *recorder);

/* Gives the event its id and takes the reference. The listener gets it in recorder_tell. */
void recorder_add(struct recorder *recorder, json_t *event);
/* Sets a value for the next commit. It takes the reference; NULL is a lack of memory. */
int recorder_set(struct recorder *recorder, const char *key, json_t *value);
/* Commits now, unless the disk is known to be full; then the next retry does. */
int recorder_flush(struct recorder *recorder, struct error *err);
/* Passes the new events to the listener. It does nothing before recorder_start_telling. */
void recorder_tell(struct recorder *recorder);
void recorder_start_telling(struct recorder *recorder);

/* See agent_record, agent_load, agent_store and agent_journal in part.h. */
void recorder_record(struct recorder *recorder, json_t *event);
json_t *recorder_load(struct recorder *recorder, const char *key);
int recorder_store(struct recorder *recorder, const char *key, const json_t *value,
		   struct error *err);
struct journal *recorder_journal(const struct recorder *recorder);

int recorder_status(const struct recorder *recorder, json_t *status);
void recorder_metrics(const struct recorder *recorder, struct buf *out);

#endif
