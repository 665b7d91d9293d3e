/*
 * All of a node's watches: it answers the library's requests, keeps each user within limits, looks
 * at each process when that is due, and sends alerts. One thread.
 */
#ifndef RIPSTOP_WATCH_REGISTRY_H
#define RIPSTOP_WATCH_REGISTRY_H

#include "watch/notice.h"

struct registry;

struct registry_options {
	size_t per_user; /* watches */
	size_t processes_per_user;
	size_t processes;
	/* Hears of every change. */
	void (*notify)(void *arg, const struct notice *notice);
	void *arg;
	void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2);
};

struct registry_counts {
	size_t processes;
	size_t watches[WATCH_STATUSES]; /* by status */
	uint64_t refused;
};

/*
 * Makes and locks the private folder (EWOULDBLOCK if another agent has it), and takes over the
 * watches that an earlier agent left there.
 */
struct registry *registry_create(const char *folder, const struct registry_options *options,
				 struct error *err);
/* Takes over the watches that an earlier agent left. Call it once, before serving requests. */
void registry_recover(struct registry *registry, const char *folder);
/* Leaves the files, for the next agent. */
void registry_destroy(struct registry *registry);

/* Answers one message from a peer whose uid and pid the kernel gave, on its socket. */
void registry_serve(struct registry *registry, int socket, uid_t uid, pid_t pid,
		    const void *message, size_t len);
/* Answers instead that the peer has asked too much, and must try later. */
void registry_reply_busy(struct registry *registry, int socket);

/* Readable when registry_run has work: a deadline is due, or a process has ended. */
int registry_fd(const struct registry *registry);
/* It works for a few milliseconds at most, and stays readable if there is more. */
void registry_run(struct registry *registry);
/*
 * Writes down what has been reported, so that a later agent does not repeat it. Call it once the
 * notices are in the journal: a crash in between then repeats them, and loses none. It does a
 * little at a time, and returns whether there is more.
 */
bool registry_save(struct registry *registry, uint64_t stored);

/*
 * Appends a job's watches, or with NULL all. They are read afresh, as far as a short time allows,
 * and are otherwise as of their last look. -1 without memory. The caller frees the items either
 * way.
 */
int registry_list(struct registry *registry, const char *job, struct watch_list *list);
struct registry_counts registry_counts(const struct registry *registry);
/* Of the clock that beats use, in milliseconds. */
int64_t registry_tick(void);

#endif
