/*
 * Heartbeats for applications: tell the node's Ripstop agent that this process still makes
 * progress. See libripstop(3).
 *
 * Any thread may make any call, and no call blocks for more than 100 ms. The three kinds of beat
 * make no system call, and are safe in a signal handler. A call on a NULL watch does nothing, so a
 * job runs the same without an agent. The same holds for a watch that was stopped, and in the child
 * of a fork for a watch that the parent started.
 */
#ifndef RIPSTOP_H
#define RIPSTOP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RIPSTOP_ID_MAX 127	 /* bytes in a watch's id */
#define RIPSTOP_JOB_MAX 127	 /* bytes in a job's name; a longer one is cut */
#define RIPSTOP_WATCHES_MAX 1024 /* watches in one process at a time */
#define RIPSTOP_NO_STEP UINT64_MAX

struct ripstop_watch;

/* Who gets a watch's alerts, among the processes that have called ripstop_alert_fd. */
enum ripstop_range {
	RIPSTOP_RANGE_JOB,     /* those of the same job and user on this node: the default */
	RIPSTOP_RANGE_PROCESS, /* this one alone */
	RIPSTOP_RANGE_NODE     /* all of them */
};

enum ripstop_alert_kind { RIPSTOP_STALLED = 1, RIPSTOP_RESUMED, RIPSTOP_DIED, RIPSTOP_SUSPENDED };

struct ripstop_alert {
	uint32_t kind; /* enum ripstop_alert_kind */
	uint32_t own;  /* 1 if the watch is this process's */
	uint32_t uid;
	int32_t pid;	    /* as the agent sees it; 0 if it cannot */
	int64_t rank;	    /* -1 if unknown */
	uint64_t step;	    /* or RIPSTOP_NO_STEP */
	uint64_t silent_ms; /* since the last beat */
	char id[RIPSTOP_ID_MAX + 1];
	char job[RIPSTOP_JOB_MAX + 1];
};

/*
 * Starts a watch, which stalls period_ms * (drops + 1) after its last beat. Starting is the first
 * beat. On failure it returns NULL and sets errno, which ripstop_strerror puts into words.
 */
struct ripstop_watch *ripstop_watch_start(const char *id, unsigned period_ms, unsigned drops);
struct ripstop_watch *ripstop_watch_start_range(const char *id, unsigned period_ms, unsigned drops,
						enum ripstop_range range);

void ripstop_beat(struct ripstop_watch *w);
/* A beat that says how far the job has come. */
void ripstop_progress(struct ripstop_watch *w, uint64_t step);
/* A beat before a long step, such as a checkpoint: the next one may take up to `ms`. */
void ripstop_allow(struct ripstop_watch *w, unsigned ms);

/* A process that ends with a watch still running is reported to have died. */
void ripstop_watch_stop(struct ripstop_watch *w);
/* These two return how many of this process's watches they stopped. */
int ripstop_watch_stop_id(const char *id);
int ripstop_watch_stop_all(void);

/*
 * Returns a descriptor that is readable while an alert waits, or -1 with errno. Poll it, but do not
 * close it. It stays valid when the agent restarts.
 */
int ripstop_alert_fd(void);
/* Takes the oldest alert and returns 1, or 0 if none waits. It never blocks. */
int ripstop_alert_read(struct ripstop_alert *alert);

/* What an errno from this library means, and what to do about it. */
const char *ripstop_strerror(int error);

#ifdef __cplusplus
}
#endif

#endif
