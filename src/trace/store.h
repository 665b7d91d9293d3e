/*
 * The index of a node's traces, of running ranks and of ended ones, and their limits. An ended
 * rank's trace is kept for a week, or until its room is needed. The watch thread.
 */
#ifndef RIPSTOP_TRACE_STORE_H
#define RIPSTOP_TRACE_STORE_H

#include "base/clock.h"
#include "ripstop.h"
#include "trace/files.h"

#define TRACE_RUNNING_PER_USER 512
/* For the traces of ended ranks. Each counts as at least TRACE_SMALLEST bytes. */
#define TRACE_BYTES_PER_USER ((int64_t)16 << 20)
#define TRACE_BYTES ((int64_t)32 << 20)
#define TRACE_SMALLEST ((int64_t)16 << 10)
#define TRACE_KEPT_FOR (7 * DAY)

/* Start it as {.folder = FD}. */
struct trace_store {
	int folder;
	struct trace_entry *entries;
	size_t count;
};

struct trace_item {
	uint64_t session;
	struct trace_watch watch; /* for a running rank; the store gives it as idle */
};

/* A job's traces, from which another thread can write the evidence. */
struct trace_list {
	int folder;
	char job[RIPSTOP_JOB_MAX + 1];
	struct trace_item *items;
	size_t count;
	int64_t started; /* when the first of them did */
	int64_t ended;	 /* when the last did; INT64_MAX while one runs */
};

/* Takes over a trace that an earlier agent left. One that is damaged is removed. */
int trace_store_recover(struct trace_store *store, uint64_t session, struct error *err);
/* Leaves the files, for the next agent. */
void trace_store_free(struct trace_store *store);

/* Returns a descriptor of the owner's segment, made if need be, or -1 with errno. */
int trace_store_open(struct trace_store *store, const struct trace_owner *owner, int64_t now);
bool trace_store_is_running(const struct trace_store *store, uint64_t session);
/* Keeps what the segment holds. If that fails, the trace is lost, and errno says why. */
int trace_store_end(struct trace_store *store, uint64_t session, const struct trace_watch *watch,
		    const struct trace_end *end);
void trace_store_expire(struct trace_store *store, int64_t now);

/* The job of the newest trace that has that RIPSTOP_TRACE_LAUNCH, or "". */
const char *trace_store_job_of_launch(const struct trace_store *store, const char *launch);
/* Returns -1 without memory. The caller frees the items either way. */
int trace_store_list(const struct trace_store *store, const char *job, struct trace_list *list);

#endif
