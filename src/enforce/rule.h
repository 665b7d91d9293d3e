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
	STEP_TAKE_OUT, /* if the breaker allows; also a node that is out and needs another place */
	STEP_REWORD,   /* it stays out, for another reason than its mark gives */
	STEP_CHECK,    /* only the return check, and the jobs that it waits for, are in its way */
	STEP_PUT_BACK,
};

enum step enforce_rule(const struct enforce_policy *policy, const struct enforce_facts *facts,
		       const struct enforce_memory *memory, const struct node_state *node_state);
/* What the mark of a node that is to be out should say. */
struct reason enforce_reason(const struct enforce_facts *facts, const struct enforce_memory *memory,
			     const struct node_state *node_state);

#endif
