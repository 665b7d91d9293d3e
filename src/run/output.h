/*
 * Notices the command's output without carrying it. One thread.
 *
 * inotify reports each write to a file, pipe, socket or terminal, but not who wrote. Other ranks
 * may share the stream, so a write counts only if the descendants' own byte counters in /proc have
 * moved as well, or if nobody else has the stream. Where one of the two signs cannot be had, the
 * other decides alone: we would rather miss a stall than invent one.
 */
#ifndef RIPSTOP_RUN_OUTPUT_H
#define RIPSTOP_RUN_OUTPUT_H

#include "base/error.h"
#include "run/stream.h"

struct output {
	struct descendants *descendants;
	struct stream streams[2];
	int64_t interval;     /* between two scans for a writer that we do not know yet */
	int inotify;	      /* readable after a write; -1 if there is only the counters' sign */
	int64_t written;      /* descendants_written at the last look */
	int64_t modified;     /* when a write was seen that nobody has accounted for, or 0 */
	int64_t other_writes; /* looks since the last output at which only the counters had moved */
};

/* Watches our own standard output and error. After a failure it works by the counters alone. */
int output_open(struct output *output, struct descendants *descendants, int64_t interval,
		struct error *err);
/* Whether the command has written since the last look. */
bool output_look(struct output *output);
/* Closes our standard output once the descendants have, so that its reader sees the end. */
void output_release(struct output *output);
/* Call it after the watcher's own write, which must not pass for output. */
void output_discard(struct output *output);
/* Whether a stream is full or held by flow control, so that the command may be waiting for it. */
bool output_is_blocked(void);

#endif
