/*
 * Follows the kernel's reports of soft lockups and RCU stalls, to tell one thread that has been
 * stuck for minutes from events that are over. Times are those of the log. Any thread.
 */
#ifndef RIPSTOP_SOURCE_HOST_LOCKUPS_H
#define RIPSTOP_SOURCE_HOST_LOCKUPS_H

#include "source/host/line.h"

enum { TRACKED_CPUS = 1024 };

/* Reports in a row about one thread on one CPU. In seconds. */
struct soft_lockup {
	int32_t pid, began, reported, reports;
};

/* Reports about one grace period. */
struct rcu_stall {
	int64_t grace_period, reported;
	bool awaits_stack, has_thread;
	int64_t pid, first_seen;
};

/* Starts zeroed. */
struct lockups {
	struct soft_lockup cpus[TRACKED_CPUS];
	struct rcu_stall stall;
};

/* Takes any line. True if it shows that the thread `line->pid` has been stuck for minutes. */
bool lockups_take(struct lockups *lockups, const struct host_line *line, int64_t logged_at);

#endif
