/*
 * One review of a client: it reads the slots, compares each watch with its deadline, and reports
 * what has changed. It does not read /proc, and tells its caller when it needs that. The registry's
 * thread.
 */
#ifndef RIPSTOP_WATCH_REVIEW_H
#define RIPSTOP_WATCH_REVIEW_H

#include "watch/notice.h"

/* The longest time between two reviews. */
#define REVIEW_INTERVAL SECOND
/* A beat makes no system call, so a stalled watch is polled this often for its next beat. */
#define RESUME_INTERVAL 50

/* Any thread may read these. They change before the reply, alert or event that tells of it. */
struct live_counts {
	_Atomic size_t processes;
	_Atomic size_t watches[WATCH_STATUSES];
	_Atomic uint64_t refused;
};

struct review {
	struct live_counts *counts;
	struct watch_client *client;
	struct instant now;
	/* What the subject is doing. NULL if that was not read, and empty if it cannot be. */
	const struct activity *activity;
	/* A time before `activity` was read. Only deadlines up to this time are judged. */
	int64_t as_of;
	int64_t slack;	      /* how far the clock of a beat may lag */
	struct slot *scratch; /* room for a whole file */
	void (*notify)(void *arg, const struct notice *notice);
	void *arg;

	/* Results. */
	size_t removed;	      /* the number of watches that have ended */
	bool has_unannounced; /* the file may hold watches whose start was never requested */
};

/*
 * Both return false if they need `activity` to finish. The caller then reads it and calls again.
 * Once it has finished, review_living has set the client's `due`.
 */
bool review_living(struct review *review);
/* For a client whose process has ended: every watch that still runs has died. */
bool review_dead(struct review *review);

#endif
