/*
 * What enforcement keeps between passes, and across restarts. The scheduler records who owns a
 * drain, so a node still returns after this is lost. Start it as {0}. Any thread.
 */
#ifndef RIPSTOP_ENFORCE_MEMORY_H
#define RIPSTOP_ENFORCE_MEMORY_H

#include "enforce/policy.h"
#include "enforce/scheduler.h"

struct enforce_memory {
	bool dry_run;	  /* everything below is only simulated */
	bool out;	  /* the node had our mark at the last read */
	struct mark mark; /* the last mark that we wrote or found */
	bool by_oneshot;  /* the gate wrote it, without an agent */
	bool excused;	  /* the latest outage is not a bounce: a boot or switch caused it */
	bool unsettled;	  /* others may have gone out at the same moment: count again */
	int64_t acted;	  /* when we last wrote or found it */
	int64_t since;	  /* when this outage began */
	bool left_out;	  /* in a dry run: the mark is a real one, from before */
	bool empty;	  /* node_empty has been recorded for this maintenance */

	/* The node's place in the breaker; see pass_breaker.c. */
	bool has_limits;
	struct breaker_limits limits; /* at the last count */
	int64_t tolerated;	      /* how many may stay out although the limit was lowered */
	int64_t excess_since;	      /* since when too many have been out; else 0 */
	int64_t next_count;	      /* not stored, since it changes all the time */

	/* See pass_reconcile.c. */
	int64_t journal_lost;	    /* the latest loss of the journal that was handled */
	int64_t agent_started;	    /* as in the facts of the last pass that read the node */
	bool unstored;		    /* likewise */
	char held[CAUSE_SIZE + 64]; /* the fault that was lost with the journal, or "" */

	bool latched;			   /* it stays out for bouncing, until that is cleared */
	char cause[CAUSE_SIZE];		   /* of the latest outage */
	char aliases[ALIASES_SIZE];	   /* of the mark's cause */
	int64_t returns[BOUNCE_COUNT_MAX]; /* when we put the node back, latest first */

	bool blocked;	 /* the breaker keeps the node in service, and its alarm fires */
	bool left_alone; /* node_left_alone has been recorded */
};

void enforce_memory_add_return(struct enforce_memory *memory, int64_t now);
/* Takes the latest outage out of the count of bounces, whether or not it has ended. */
void enforce_memory_excuse(struct enforce_memory *memory);
/* Whether an outage that begins now reaches enforce.bounce.count. */
bool enforce_memory_bounces(const struct enforce_memory *memory,
			    const struct enforce_policy *policy, int64_t now);

json_t *enforce_memory_to_json(const struct enforce_memory *memory);
int enforce_memory_from_json(struct enforce_memory *memory, const json_t *json, struct error *err);

#endif
