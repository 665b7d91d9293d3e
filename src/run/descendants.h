/*
 * The command and every process that it has started, as found in /proc. One thread.
 *
 * Groups and sessions do not identify them: the command shares its group with its caller, and
 * torchrun gives each rank a session. So a process is a descendant if its parent is one, if it was
 * one at the last scan, or if it has inherited the command's mark. The mark finds orphans.
 *
 * The mark is a huge number in the soft RLIMIT_LOCKS, a limit that Linux passes to children but no
 * longer enforces. An environment variable would not work, because `env -i` drops it and sbatch
 * copies it into another job.
 */
#ifndef RIPSTOP_RUN_DESCENDANTS_H
#define RIPSTOP_RUN_DESCENDANTS_H

#include "run/command.h"

struct process {
	pid_t pid;
	struct proc_stat stat; /* as of the last scan */
	bool belongs;
};

/* Set `command`, and zero the rest. */
struct descendants {
	const struct command *command;
	struct process *items; /* by pid; the command is one of them */
	size_t count;
	int64_t scanned; /* when the last scan began */
	int64_t cost;	 /* its processor time, in microseconds */
};

/* Call it in the command's own process, after the watcher has been forked. */
void descendants_mark(const struct command *command);
/* Reads all of /proc, which takes milliseconds. The calls below use only what it found. */
void descendants_scan(struct descendants *set);
/* Scans if the last scan is `age` old, using at most 2% of a core. Returns whether it did. */
bool descendants_refresh(struct descendants *set, int64_t age);
/* Returns false only if it is certain that none has `target` open, such as "pipe:[123]". */
bool descendants_hold(const struct descendants *set, const char *target);
/* Returns a sum that changes whenever one of them writes anything, or -1 if that is unknown. */
int64_t descendants_written(const struct descendants *set);
/* Returns the pid of one that was stopped at the last scan and still is, or 0. */
pid_t descendants_stopped(const struct descendants *set);
/* Signals the command first, and returns how many got the signal. A signal of 0 only counts. */
size_t descendants_signal(const struct descendants *set, int signal);

#endif
