/*
 * A node's marks say what its verdict does not: whether it takes jobs, and whether its agent is
 * able to take it out. They are read from GET /v1/status, of this release or the first. Pure. Any
 * thread.
 */
#ifndef RIPSTOP_FLEET_MARKS_H
#define RIPSTOP_FLEET_MARKS_H

#include "fleet/verdict.h"

/* What state_read needs of an answer. */
#define STATE_MEMBERS VERDICT_MEMBERS, "spec", "maintenance", "enforce", "notes"

/* The most urgent first. */
enum node_mark {
	MARK_TAKES_JOBS,
	MARK_UNENFORCED,
	MARK_CANNOT_ENFORCE,
	MARK_NO_ANSWER,
	MARK_BOUNCING,
	MARK_OUT,
	MARK_OUT_BY_OTHER,
	MARK_WOULD_BE_OUT,
	MARK_WOULD_BE_BLOCKED,
	MARK_MAINTENANCE,
	MARK_NO_SPEC,
	MARKS,
};

extern const struct mark_text {
	const char *name, *heading;
} mark_texts[MARKS];

/*
 * {"answered", "verdict", "summary", "no_spec", "maintenance", "enforce"}, where "enforce" holds
 * the agent's entries that act, each with "really_out" and "counted". NULL without memory.
 */
json_t *state_read(const struct answer *answer);
/* Whether this entry of "enforce" has the node out only in a dry run. */
bool entry_is_simulated(const json_t *entry);

/* {mark's name: a remark, ...} for a state, which may be NULL. NULL without memory. */
json_t *marks_of(const json_t *state);

#endif
