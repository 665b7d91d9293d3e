/*
 * The command and every process that it has started, found in /proc. One thread.
 *
 * Groups and sessions do not identify them: the command shares its group with its caller, and
 * torchrun gives each rank a session. So a process belongs if its parent does, if it belonged at
 * the last scan, or if it has the command's mark, which finds orphans.
 *
 * The mark is a huge number in the soft RLIMIT_LOCKS, a limit that Linux inherits but no longer
 * enforces. A variable would not do: `env -i` drops it, and sbatch copies it into another job.
 */
#ifndef RIPSTOP_RUN_DESCENDANTS_H
#define RIPSTOP_RUN_DESCENDANTS_H

#include "run/command.h"

struct process {
	pid_t pid;
	struct proc_stat stat; /* as of the last scan */
	bool belongs;
};

/* Start it with `command` alone. */
struct descendants {
	const struct command *command;
	struct process *items; /* by pid; the command is one of them */
	size_t count;
	int64_t scanned; /* when the last scan began */
	int64_t cost;	 /* its processor time, in microseconds */
};

/* Call it in the command's own process, after the watcher has been forked. */
void descendants_mark(const struct command *command);
/* Reads all of /proc, which takes milliseconds. The calls below look only at what it found. */
void descendants_scan(struct descendants *set);
/* Scans if the last scan is `age` old, and not so often that it takes 2% of a core. */
bool descendants_refresh(struct descendants *set, int64_t age);
/* False only if it is certain that none of them has `target` open, such as "pipe:[123]". */
bool descendants_hold(const struct descendants *set, const char *target);
/* A sum that changes when one of them writes to anything; -1 if that cannot be known. */
int64_t descendants_written(const struct descendants *set);
/* One that was stopped at the last scan and still is, or 0. */
pid_t descendants_stopped(const struct descendants *set);
/* Signals the command first, and returns how many got the signal. A signal of 0 only counts. */
size_t descendants_signal(const struct descendants *set, int signal);

#endif
