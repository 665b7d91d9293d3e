/* Asks about the node's past: its agent, or with --state-dir the journal's file. Main thread. */
#ifndef RIPSTOP_CMD_RIPSTOP_PAST_H
#define RIPSTOP_CMD_RIPSTOP_PAST_H

#include "model/event_filter.h"

/* The row of --state-dir in a table of flags. */
#define PAST_STATE_DIR_FLAG(past)                                                     \
	{                                                                             \
		"state-dir", "DIR", "read the journal in this folder, with no agent", \
			.text = &(past)->state_dir                                    \
	}

/* Start it as {0}, and let the flags set it. */
struct past {
	const char *socket, *state_dir;
};

/* Where a listing of events has come to. */
struct past_cursor {
	int64_t after; /* an id */
	bool more;
	int64_t starts; /* since when the journal is whole; 0 if it is not known */
};

/*
 * Replaces `lines` with the next events that pass, as JSON. There may be none though more follow.
 */
int past_event_lines(struct past *past, const struct event_filter *filter,
		     struct past_cursor *cursor, struct buf *lines, struct error *err);
/* The reply of GET /v1/history. */
json_t *past_history(struct past *past, struct error *err);
/* A value that the agent stored, or JSON's null. It needs `state_dir`. */
json_t *past_state(struct past *past, const char *key, struct error *err);

#endif
