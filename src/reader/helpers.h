/*
 * Starts helper processes, collects their answers, and keeps track of those that do not end. This
 * is the parent's side; sources use reader/helper.h. Any thread, and several at once.
 */
#ifndef RIPSTOP_READER_HELPERS_H
#define RIPSTOP_READER_HELPERS_H

#include "base/answer.h"

/* A helper's argv[0], by which `ripstop` and `ripstopd` know that they were started as one. */
#define HELPER_PROGRAM "ripstop-helper"
/* A helper is known by its source and its key. */
#define HELPER_NAME_FORMAT "%s %s"

enum {
	MAX_HELPERS = 64, /* running and abandoned ones together */
	HELPER_ANSWER_LIMIT = 256 << 10,
	HELPER_NAME_SIZE = 4096 + 64, /* the key may be a path */
};

/* One helper to run. */
struct helper_call {
	const char *key;      /* what it touches, such as a GPU's address or a mount point */
	const char *argument; /* anything else that it needs, or NULL */
	struct answer answer; /* the result, which the caller frees with answer_free */
};

/* Helpers that run at the same time, with one deadline. */
struct helper_batch {
	const char *source; /* the name of the source whose `helper` hook they run */
	struct helper_call *calls;
	size_t count;
	int64_t timeout;  /* reader_run_helpers cuts it to reader_time_left */
	bool on_any_tree; /* also run on a simulated node, as a stand-in for a library needs */
};

/* The lock file (reader/helper_locks.h) lies beside `socket`, the path of the agent's socket. */
struct helpers *helpers_create(const char *root, const char *socket);
void helpers_destroy(struct helpers *helpers);

/* Shows other processes whether this one is reading the source. */
void helpers_set_reading(struct helpers *helpers, const char *source, bool on);
/* Runs each call whose answer has not ended yet. Every answer has ended when this returns. */
void helpers_run(struct helpers *helpers, const struct helper_batch *batch);
/* Reaps this process's abandoned helpers that have ended, and returns how many are left. */
size_t helpers_reap(struct helpers *helpers);
/* Counts the abandoned helpers of all processes. This and helpers_reap accept NULL. */
size_t helpers_abandoned(struct helpers *helpers);

#endif
