/*
 * Reads what the kernel says about a process. `root` is "" except in tests. Any thread, but every
 * call can block, so the agent makes them only through proc_pool.h:
 *
 * - Recent kernels take the process's exec_update_lock for stat, wchan, io and ns/pid. A process
 *   holds that lock during exec, which can wait for a file system.
 * - A reader of stat or status holds a reference to the process's memory. If the process exits
 *   meanwhile, the reader frees all of that memory.
 * - Older kernels take cgroup_mutex for /proc/PID/cgroup, and freezer.state takes freezer_mutex.
 *
 * No file here is read under the mmap lock, and no path leads through a process's root.
 */
#ifndef RIPSTOP_WATCH_PROC_H
#define RIPSTOP_WATCH_PROC_H

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_stat {
	char state; /* R, S, D, T and so on */
	pid_t parent;
	int64_t threads;
	int64_t started;       /* in ticks since boot; with the pid, it identifies the process */
	bool ignores_children; /* it ignores SIGCHLD, so its children are reaped without a wait */
	bool exiting;
	int exit_status;	   /* as from wait, once it is exiting; 0 if it is another user's */
	bool exit_status_is_shown; /* the reader may see it, so that 0 means 0; since Linux 5.16 */
};

/* What a process is doing. A member that could not be read is empty. */
struct activity {
	char state[2];
	char wchan[64];
	const char *suspended; /* NULL, or how: "stopped by a signal", "frozen" and so on */
	int exit_status;       /* as from wait if the process is exiting, and otherwise 0 */
	bool has_exit_status;  /* tells a true 0 from one that was not read */
};

int proc_stat(const char *root, pid_t pid, struct proc_stat *stat);
struct activity proc_activity(const char *root, pid_t pid);
/* Returns `claimed` if that is a child of `parent`, else the first child, else 0. */
pid_t proc_child(const char *root, pid_t parent, pid_t claimed);
/* Translates `claimed` from the sender's pid namespace. Returns 0 unless the users match. */
pid_t proc_peer(const char *root, pid_t sender, pid_t claimed);
/* Returns the bytes written by the process and the children that it has reaped, or -1. */
int64_t proc_written(const char *root, pid_t pid);
/* Returns the next pid from an open /proc, in rising order, and 0 after the last. */
pid_t proc_next(DIR *proc);

#endif
