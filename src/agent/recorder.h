/*
 * Records the agent's events and state: it logs each event, passes it to a listener, and has the
 * journal store it. Everything that one callback of the loop records is in one transaction. Only
 * create, stop and destroy wait for the disk. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_RECORDER_H
#define RIPSTOP_AGENT_RECORDER_H

#include "agent/committer.h"

struct http_request;

/* Called for each event, in order. It may record more. */
typedef void recorder_listener(void *arg, const json_t *event);

struct recorder *recorder_create(struct event_base *loop, const char *state_dir,
				 const struct journal_limits *limits, recorder_listener *listener,
				 void *arg, struct error *err);
/* Flushes, as committer_flush does. Call it while the callbacks of all waits are still valid. */
void recorder_stop(struct recorder *recorder);
/* Flushes once more, for what was recorded during the shutdown. */
void recorder_destroy(struct recorder *recorder);

/* Takes the reference. The listener gets the event in recorder_dispatch, or later in this turn. */
void recorder_add(struct recorder *recorder, json_t *event);
/* The one observer, or NULL, gets each event within recorder_add. It must not record another. */
void recorder_observe(struct recorder *recorder, recorder_listener *observer, void *arg);
/* Sets a value for the next commit. It takes the reference; NULL means out of memory. */
int recorder_set(struct recorder *recorder, const char *key, json_t *value);
/* Passes the new events to the listener. It does nothing before recorder_start_dispatching. */
void recorder_dispatch(struct recorder *recorder);
void recorder_start_dispatching(struct recorder *recorder);

/* See agent_record, agent_load, agent_store, agent_reply_stored and agent_journal in part.h. */
void recorder_record(struct recorder *recorder, json_t *event);
json_t *recorder_load(struct recorder *recorder, const char *key);
int recorder_store(struct recorder *recorder, const char *key, const json_t *value,
		   struct error *err);
void recorder_reply(struct recorder *recorder, struct http_request *request, json_t *body);
struct journal *recorder_journal(const struct recorder *recorder);
struct committer *recorder_committer(const struct recorder *recorder);

int recorder_status(const struct recorder *recorder, json_t *status);
void recorder_metrics(const struct recorder *recorder, struct buf *out);

#endif
