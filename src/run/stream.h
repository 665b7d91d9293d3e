/*
 * Standard output or error, and whether a write to it can only have come from the command. One
 * thread.
 *
 * The byte counters in /proc miss a write by splice, by an orphan that has ended, or by a helper
 * that was sent the descriptor, such as the master of an ssh connection. But if no other process
 * has the stream open, the counters are not needed.
 */
#ifndef RIPSTOP_RUN_STREAM_H
#define RIPSTOP_RUN_STREAM_H

#include "run/descendants.h"

struct stream {
	int fd;
	int watch;	  /* inotify's watch, which both streams share if they are one file */
	bool modified;	  /* by a write that has not been attributed yet */
	int64_t position; /* of a regular file, after the last such write; else -1 */
	enum { WRITERS_UNKNOWN, WRITERS_OWN, WRITERS_SHARED } writers;
};

/* Adds it to the inotify instance. Returns -1 and sets errno if its writes cannot be seen. */
int stream_watch(struct stream *stream, int fd, int inotify);
/* Call it once the writes so far have been attributed. */
void stream_mark_seen(struct stream *stream);
/* Whether there has been a write since then that only the descendants can have made. */
bool stream_has_own_write(struct stream *stream, struct descendants *descendants);

#endif
