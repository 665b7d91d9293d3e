/*
 * All of a node's watches. The registry answers the library's requests, keeps each user within
 * limits, reviews each process when that is due, and sends alerts. One thread. A job's process can
 * make these calls block, so that thread must not be the agent's loop.
 */
#ifndef RIPSTOP_WATCH_REGISTRY_H
#define RIPSTOP_WATCH_REGISTRY_H

#include "trace/store.h"
#include "watch/notice.h"

struct registry;

struct registry_options {
	size_t per_user; /* watches */
	size_t processes_per_user;
	size_t processes;
	/* Called for every change of a watch's status. */
	void (*notify)(void *arg, const struct notice *notice);
	/* Optional. Reports the CPU time that a request took after registry_serve had returned. */
	void (*charge)(void *arg, uid_t uid, pid_t pid, int64_t cpu_us);
	void *arg;
	void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2);
};

struct registry_counts {
	size_t processes;
	size_t watches[WATCH_STATUSES]; /* by status */
	uint64_t refused;
};

/* Makes and locks the private folder. errno is EWOULDBLOCK if another agent has locked it. */
struct registry *registry_create(const char *folder, const struct registry_options *options,
				 struct error *err);
/* Takes over the watches that an earlier agent left. Call it once, before serving requests. */
void registry_recover(struct registry *registry, const char *folder);
/* Leaves the files, for the next agent. */
void registry_destroy(struct registry *registry);

/*
 * Answers one message on `socket`. `uid` and `pid` come from the kernel. A reply that needs /proc
 * is sent later by registry_run, on a duplicate of the socket.
 */
void registry_serve(struct registry *registry, int socket, uid_t uid, pid_t pid,
		    const void *message, size_t len);
/* Answers with EBUSY, for a peer that has used up its share of the CPU. */
void registry_reply_busy(struct registry *registry, int socket);

/* Readable when a deadline is due, a process has ended, or /proc has been read. */
int registry_fd(const struct registry *registry);
/* Works for a few milliseconds at most. The descriptor stays readable if there is more to do. */
void registry_run(struct registry *registry);
/*
 * Saves what has been reported about one client, so that a later agent does not repeat it. Returns
 * false if there was nothing to save. `stored` is the number of notices that are in the journal. A
 * client with a later notice waits, so a crash can repeat a notice but cannot lose one.
 */
bool registry_save(struct registry *registry, uint64_t stored);

/*
 * Appends a job's watches, or with NULL all. It reads them afresh for a limited time, and lists the
 * rest as of their last review. Returns -1 without memory. The caller frees the items either way.
 */
int registry_list(struct registry *registry, const char *job, struct watch_list *list);
/* Call registry_list first, to bring the ranks up to date. Failure is as for that. */
int registry_list_traces(const struct registry *registry, const char *job, struct trace_list *list);
/* See trace_store_job_of_launch. The text lasts until the next call that changes the registry. */
const char *registry_job_of_launch(const struct registry *registry, const char *launch);
/* Any thread. The counts include everything that a process has been told. */
struct registry_counts registry_counts(const struct registry *registry);
/* The resolution of the clock that beats use, in milliseconds. Any thread. */
int64_t registry_tick(void);

#endif
