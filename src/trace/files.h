/*
 * A trace's files in the agent's private folder. They are named after the session of its process.
 *
 * While the rank runs, ID.segment is shared with it, and ID.trace has one line of JSON that says
 * whose it is. At the rank's end, ID.trace is replaced by two lines and the segment is removed. The
 * first line is the "head": who the rank was, and how it ended. The second is the "body": its
 * groups, stacks and exception.
 *
 * The watch thread changes the files. Any thread may read them meanwhile.
 */
#ifndef RIPSTOP_TRACE_FILES_H
#define RIPSTOP_TRACE_FILES_H

#include <sys/types.h>

#include "base/json.h"

#define TRACE_SUFFIX ".trace"

/* Whose trace it is. */
struct trace_owner {
	uint64_t session;
	uid_t uid;
	pid_t pid;
	const char *job, *launch;
};

/* What the rank's watch shows. Times are on the wall clock, and 0 if there is none. */
struct trace_watch {
	const char *status; /* a constant text */
	int64_t last_beat, period, stalled;
	bool stopped; /* its process was, when last seen; the deadline need not have passed */
};

struct trace_end {
	int64_t time;
	int status;  /* as from wait; -1 if unknown */
	bool unseen; /* no agent ran at the end, which was some time before `time` */
};

/* Returns -1 and sets errno on failure. */
int trace_files_create(int folder, const struct trace_owner *owner, int64_t now);
int trace_files_open_segment(int folder, uint64_t session);
/* Frees whatever the rank has put into the file past the segment's end. */
void trace_files_trim(int folder, uint64_t session);
/* Returns the size of ID.trace, or -1 with errno. ENODATA means that the rank never wrote. */
int64_t trace_files_finish(int folder, uint64_t session, const struct trace_watch *watch,
			   const struct trace_end *end);
void trace_files_remove(int folder, uint64_t session);
/* Removes what a crash may have left beside a finished trace, and returns the trace's size. */
int64_t trace_files_tidy(int folder, uint64_t session);

/* The first line of ID.trace. Returns NULL and sets errno, to EPROTO if a newer agent wrote it. */
json_t *trace_files_read_first(int folder, uint64_t session);
/* These two read a running rank's segment, or else its finished trace. NULL if there is neither. */
json_t *trace_files_read_head(int folder, uint64_t session, const struct trace_watch *watch);
json_t *trace_files_read_body(int folder, uint64_t session);

#endif
