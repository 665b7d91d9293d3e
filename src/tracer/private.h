/* What the files of the tracer share. Any thread. */
#ifndef RIPSTOP_TRACER_PRIVATE_H
#define RIPSTOP_TRACER_PRIVATE_H

#include <string.h>

#include "lib/session.h"
#include "tracer/tracer.h"

struct tracer {
	struct segment *_Atomic segment; /* NULL while tracing is off */
	struct ripstop_watch *_Atomic watch;
	_Atomic int64_t beat_ns; /* the time of a recent beat, by tracer_now */
	pthread_mutex_t lock; /* for the rest, and for all that is not a collective or a message */
	struct session *session;
	struct slot settings; /* of the watch */
	size_t open_groups;
	size_t last_reused; /* the group whose place was last given to a new one */
};

/* The producers do not know of each other, so this is global. */
extern struct tracer tracer;

/* process.c. Takes the lock and returns the segment, or returns NULL if tracing is off. */
struct segment *tracer_lock(int *saved_errno);
void tracer_unlock(int saved_errno);
/* With the lock. Gives memory to a part of the file, so that a full /run cannot cause SIGBUS. */
int tracer_allocate(size_t offset, size_t size);
/* With the lock. */
int tracer_start_watch(void);
void tracer_stop_watch(void);
/* Prints why tracing is off, unless that has been done. */
void tracer_say_off(const char *why);

/* launcher.c. Fills in who the rank is. `rank` and `world` are as for tracer_open. */
void launcher_describe(struct segment_header *header, int rank, int world);
void launcher_name_job(char *job, size_t size);
/* "" if it is not set. */
const char *launcher_text(const char *variable);
/* -1 if it is not a number up to INT32_MAX. */
int32_t launcher_number(const char *variable);

static inline int64_t tracer_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* For the short names on the hot path, a loop is quicker than two calls of libc. */
static inline void tracer_copy(char *to, size_t size, const char *text)
{
	size_t len = 0;

	for (; text && len < size - 1 && text[len]; len++)
		to[len] = text[len];
	to[len] = '\0';
}

#define TRACER_COPY(array, text) tracer_copy((array), sizeof(array), (text))

#endif
