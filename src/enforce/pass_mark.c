/* Writes, rewords and removes our mark, and keeps the memory in step with it. */
#include "base/text.h"
#include "enforce/pass_steps.h"

int pass_write(struct enforce_pass *pass, const struct mark *mark, struct error *err)
{
	struct enforce_memory *memory = &pass->memory;

	if (!pass->policy->dry_run && pass->scheduler->type->write(pass->scheduler, mark, err) < 0)
		return -1;
	pass->acted = true;
	pass->node_state.holder = mark ? HELD_BY_US : HELD_BY_NONE;
	pass->node_state.amended = false;
	pass->node_state.mark = mark ? *mark : (struct mark){0};
	if (mark) {
		pass_remember_out(pass, mark);
		memory->by_oneshot = pass->facts.oneshot;
		memory->unsettled &= mark->counted;
	} else {
		memory->out = memory->unsettled = false;
	}
	return 0;
}

int pass_reword(struct enforce_pass *pass, const struct reason *reason, struct error *err)
{
	const struct mark *old = &pass->node_state.mark;
	struct mark mark = mark_from_reason(reason);
	bool explains = enforce_facts_bad(&pass->facts) && !reason->maintenance;

	if (text_equal(mark.reason, old->reason) && mark.counted == old->counted &&
	    !pass->node_state.amended)
		return 0;
	mark.since = old->counted ? old->since : pass->clock();
	if (pass_write(pass, &mark, err) < 0)
		return -1;
	pass_event(pass, EVENT_NODE_REWORDED, "%s stays %s: %s", pass->scheduler->node,
		   pass->scheduler->type->verb_out, explains ? pass->facts.message : mark.reason);
	return 0;
}

int pass_remove_mark(struct enforce_pass *pass, struct error *err)
{
	struct scheduler *scheduler = pass->scheduler;
	struct mark theirs = {0};
	int kept = scheduler->type->hand_over && !pass->policy->dry_run
			   ? scheduler->type->hand_over(scheduler, pass->memory.since, &theirs, err)
			   : 0;

	if (kept < 0)
		return -1;
	if (!kept)
		return pass_write(pass, NULL, err) < 0 ? -1 : 1;
	pass->node_state.holder = HELD_BY_OTHER;
	pass->node_state.mark = theirs;
	pass_reconcile(pass);
	return 0;
}
