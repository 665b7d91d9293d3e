/*
 * The one rule, for every scheduler: unfit takes the node out, good for the hold-down time puts it
 * back, and unknown changes nothing. A maintenance that asks for a drain takes the node out
 * whatever its verdict. Any thread.
 */
#ifndef RIPSTOP_ENFORCE_RULE_H
#define RIPSTOP_ENFORCE_RULE_H

#include "enforce/memory.h"

enum step {
	STEP_NONE,
	STEP_TAKE_OUT, /* if the breaker allows; also for a node that is out but needs a place */
	STEP_REWORD,   /* it stays out, and its mark needs a new reason */
	STEP_CHECK,    /* it can return once its jobs have ended and the return check passes */
	STEP_PUT_BACK,
};

enum step enforce_rule(const struct enforce_policy *policy, const struct enforce_facts *facts,
		       const struct enforce_memory *memory, const struct node_state *node_state);
/* Whether the return check must include a probe. */
bool enforce_needs_probe(const struct enforce_policy *policy, const struct enforce_facts *facts,
			 const struct node_state *node_state);
/* The reason that the node's mark should have now. */
struct reason enforce_reason(const struct enforce_facts *facts, const struct enforce_memory *memory,
			     const struct node_state *node_state);

#endif
