/*
 * A cable is read only some seconds after its link has returned, and a bad one can fail sooner. But
 * it can only have been swapped while the link was down, or the agent was not running. This tells
 * from when on a new cable was in place. Pure. One thread at a time.
 */
#ifndef RIPSTOP_AGENT_HISTORY_RELINKS_H
#define RIPSTOP_AGENT_HISTORY_RELINKS_H

#include "model/history.h"

struct relinks {
	json_t *down;	    /* when each port was last seen down */
	int64_t before_run; /* just before the first snapshot */
	bool cables_read;   /* in an earlier snapshot */
};

/* Takes an event, and returns it with `in_place_after` if it tells of a cable and that is known. */
json_t *relinks_date(const struct relinks *relinks, json_t *replaced);
/* Call it for each snapshot, after its swaps have been dated. */
void relinks_follow(struct relinks *relinks, const struct snapshot *snapshot, int64_t wall);
void relinks_free(struct relinks *relinks);

#endif
