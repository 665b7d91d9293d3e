/*
 * What a node must go through before it returns: the hold-down time, then the return check, which
 * is a probe, a program or both. It serves all schedulers, so that no two checks run at once. The
 * loop's thread.
 */
#ifndef RIPSTOP_AGENT_ENFORCER_HOLD_DOWN_H
#define RIPSTOP_AGENT_ENFORCER_HOLD_DOWN_H

#include "agent/enforcer/return_probe.h"

struct hold_down;

/* `changed` is called when hold_down_apply may give a new answer, or a check may run again. */
struct hold_down *hold_down_create(struct agent *agent, const struct enforce_policy *policy,
				   struct return_probe *probe, void (*changed)(void *arg),
				   void *arg, struct error *err);
void hold_down_destroy(struct hold_down *hold_down);

/* Records the verdict, and fills in `hold_down_done`, `checked` and `check_failed`. */
void hold_down_apply(struct hold_down *hold_down, struct enforce_facts *facts);
/* Starts the return check, unless it runs or has just failed. */
void hold_down_check(struct hold_down *hold_down);
/* What a good node that is out still waits for, in words; NULL for nothing. */
const char *hold_down_waits_for(const struct hold_down *hold_down);

#endif
