/*
 * Detects the command's output, which does not pass through the watcher. One thread.
 *
 * inotify reports each write to a file, pipe, socket or terminal, but not who wrote. Other ranks
 * may share the stream. So a write counts only if the descendants' byte counters in /proc have
 * moved too, or if no other process has the stream open. If inotify or the counters are
 * unavailable, the other decides alone, because a missed stall is better than a false one.
 */
#ifndef RIPSTOP_RUN_OUTPUT_H
#define RIPSTOP_RUN_OUTPUT_H

#include "base/error.h"
#include "run/stream.h"

struct output {
	struct descendants *descendants;
	struct stream streams[2];
	int64_t interval; /* between two scans for a writer that we do not know yet */
	int inotify;	  /* readable after a write; -1 if only the counters are used */
	int64_t written;  /* descendants_written at the last check */
	int64_t modified; /* when a write by an unknown process was seen, or 0 */
	/* checks since the last output at which only the counters had moved */
	int64_t other_writes;
};

/* Watches our standard output and error. After a failure, it uses only the counters. */
int output_open(struct output *output, struct descendants *descendants, int64_t interval,
		struct error *err);
/* Returns whether the command has written since the last check. */
bool output_check(struct output *output);
/* Closes our standard output once the descendants have, so that its reader sees the end. */
void output_release(struct output *output);
/* Call it after the watcher itself has written, so that the write does not count as output. */
void output_discard(struct output *output);
/* Whether a stream is full or held by flow control, so that the command may be waiting for it. */
bool output_is_blocked(void);

#endif
