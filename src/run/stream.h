/*
 * Standard output or error, and whether a write to it can only have been the command's. One thread.
 *
 * The byte counters in /proc miss splice, an orphan that has ended, and a helper that was handed
 * the descriptor, as the master of an ssh connection is. But if nobody else has the stream open,
 * there is no need to ask who wrote.
 */
#ifndef RIPSTOP_RUN_STREAM_H
#define RIPSTOP_RUN_STREAM_H

#include "run/descendants.h"

struct stream {
	int fd;
	int watch;	  /* inotify's; both streams have the same if they are one file */
	bool modified;	  /* by a write that nobody has accounted for */
	int64_t position; /* of a regular file, after the last such write; else -1 */
	enum { WRITERS_UNKNOWN, WRITERS_OWN, WRITERS_SHARED } writers;
};

/* Adds it to the inotify instance. Returns -1 and sets errno if its writes cannot be seen. */
int stream_watch(struct stream *stream, int fd, int inotify);
/* Call it when the writes so far have been accounted for. */
void stream_settle(struct stream *stream);
/* Whether there has been a write since then that only the descendants can have made. */
bool stream_has_own_write(struct stream *stream, struct descendants *descendants);

#endif
