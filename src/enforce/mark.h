/*
 * Ripstop's drain or taint, and the text of its reason. Any thread.
 *
 * The reason is all that other agents see of a node, and all that is left after the journal is
 * lost. It has one of these forms, in which each tag is optional:
 *
 *   ripstop: FAULT (bouncing) (broken) (booting)
 *   ripstop: maintenance: WORDS; FAULT (bouncing) (broken)
 *
 * FAULT is a cause with its details, as in "gpu_xid 0000:4c:00.0 (Xid 79) (1 more) (boot
 * 3f2a9c1e)". Agents of the first release read these too. They count every reason that starts with
 * "ripstop:" and does not end with "(booting)", so that tag comes last.
 */
#ifndef RIPSTOP_ENFORCE_MARK_H
#define RIPSTOP_ENFORCE_MARK_H

#include <stdint.h>

#include "enforce/cause.h"

#define REASON_SIZE 416
#define REASON_PREFIX "ripstop:"
#define LATCH_CODE "bouncing" /* what `ripstop clear` calls the latch */

struct mark {
	char reason[REASON_SIZE];
	bool counted; /* it takes one of the breaker's places */
	int64_t since;
};

/* The parts of a reason. */
struct reason {
	bool maintenance;
	char words[64];		     /* the operator's reason for the maintenance */
	char fault[CAUSE_SIZE + 64]; /* may be empty in a maintenance */
	bool bouncing;
	bool broken;
	bool booting;
};

/* The mark has no time yet. It is counted unless the node is booting or in maintenance. */
struct mark mark_from_reason(const struct reason *reason);
/* Accepts any text. The result is all zero for a reason that is not Ripstop's. */
struct reason reason_parse(const char *text);
/* Replaces characters that a scheduler would change, or that look like a tag or a separator. */
void reason_clean(char *text);

#endif
