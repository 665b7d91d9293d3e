#include "enforce/pass.h"

#include "base/text.h"
#include "base/units.h"
#include "enforce/pass_steps.h"

/* An operator may be waiting to hear that the last job has left. */
#define PAUSE_UNTIL_EMPTY (10 * SECOND)

static int put_back(struct enforce_pass *pass, struct error *err)
{
	const struct scheduler *scheduler = pass->scheduler;
	char why[96] = "its maintenance has ended";
	int result = pass_remove_mark(pass, err);

	if (result <= 0)
		return result;
	if (!pass->memory.excused)
		enforce_memory_add_return(&pass->memory, pass->clock());
	if (pass->facts.has_spec)
		TEXT_FORMAT(why, "it is %s, and has been good for %s",
			    verdict_names[pass->facts.verdict],
			    units_format_duration(pass->policy->hold_down).text);
	pass_event(pass, EVENT_NODE_PUT_BACK, "%s %s: %s%s", scheduler->type->verb_back,
		   scheduler->node, why,
		   pass->node_state.down ? "; but it gets no job while the scheduler has it down"
					 : "");
	return 0;
}

/* A burn-in would disturb running jobs. */
static int ask_for_check(struct enforce_pass *pass, struct error *err)
{
	int busy = pass->node_state.maybe_stale
			   ? pass->scheduler->type->is_busy(pass->scheduler, err)
			   : pass->node_state.busy;

	pass->wants_check = busy == 0;
	return busy < 0 ? -1 : 0;
}

static int take_step(struct enforce_pass *pass, struct error *err)
{
	struct reason reason = enforce_reason(&pass->facts, &pass->memory, &pass->node_state);

	switch (enforce_rule(pass->policy, &pass->facts, &pass->memory, &pass->node_state)) {
	case STEP_TAKE_OUT:
		return pass_take_out(pass, err);
	case STEP_REWORD:
		return pass_reword(pass, &reason, err);
	case STEP_PUT_BACK:
		return put_back(pass, err);
	case STEP_CHECK:
		return ask_for_check(pass, err);
	case STEP_NONE:
		break;
	}
	return 0;
}

/* A job may start between our read and our write, so only a later pass can call the node empty. */
static void watch_jobs_leave(struct enforce_pass *pass, bool was_out)
{
	struct scheduler *scheduler = pass->scheduler;
	struct enforce_memory *memory = &pass->memory;
	int busy;

	if (!pass->facts.maintenance_drains || !was_out) {
		memory->empty = false;
		return;
	}
	busy = scheduler->type->is_busy(scheduler, &pass->empty_error);
	if (busy < 0)
		return;
	pass->empty = !busy;
	if (busy)
		pass->soon = PAUSE_UNTIL_EMPTY;
	else if (!memory->empty)
		pass_event(pass, EVENT_NODE_EMPTY,
			   "%s is out and runs no job: the maintenance can begin", scheduler->node);
	memory->empty = !busy;
}

/* What a dry run pretended must not be taken for real, nor the reverse. A hold is always real. */
static void change_mode(struct enforce_pass *pass)
{
	struct enforce_memory fresh = {.dry_run = pass->policy->dry_run,
				       .journal_lost = pass->memory.journal_lost};

	pass_unlatch(pass, "enforce.dry_run has changed");
	pass_reset_breaker(pass);
	TEXT_SET(fresh.held, pass->memory.held);
	pass->memory = fresh;
}

/* These need no answer from the scheduler. */
static void apply_local_changes(struct enforce_pass *pass)
{
	if (pass->memory.dry_run != pass->policy->dry_run)
		change_mode(pass);
	if (pass->clear & CLEAR_BOUNCE)
		enforce_memory_excuse(&pass->memory);
	if (pass->clear & CLEAR_LATCH)
		pass_unlatch(pass, "it was cleared");
	if (pass->clear & CLEAR_HOLD)
		pass_end_hold(pass, "it was cleared");
	if (!enforce_facts_bad(&pass->facts) && pass->facts.verdict != VERDICT_UNKNOWN)
		pass_reset_breaker(pass);
}

int enforce_pass_run(struct enforce_pass *pass, struct error *err)
{
	struct scheduler *scheduler = pass->scheduler;
	bool was_out;
	int result;

	pass->empty = UNKNOWN;
	pass->has_read = false;
	apply_local_changes(pass);
	if (scheduler->type->read(scheduler, &pass->node_state, err) < 0)
		return -1;
	/* A scheduler that was away may have kept us waiting for many seconds. */
	if (pass->stale && atomic_load(pass->stale))
		return 0;
	pass->has_read = true;
	was_out = pass->node_state.holder != HELD_BY_NONE;
	pass_reconcile(pass);
	if (pass->node_state.has_leftovers && !pass->policy->dry_run &&
	    scheduler->type->write(scheduler, NULL, err) < 0)
		return -1;
	result = take_step(pass, err);
	if (result == 0)
		result = pass_keep_place(pass, err);
	if (result == 0)
		watch_jobs_leave(pass, was_out);
	if (pass->memory.out || pass->node_state.holder == HELD_BY_OTHER)
		pass_reset_breaker(pass);
	return result;
}
