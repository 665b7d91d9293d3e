/*
 * Ripstop keeps jobs off a node with a mark: a Slurm drain or a Kubernetes taint. The scheduler is
 * the authority on who holds the node, and each pass begins by asking it:
 *
 * - HELD_BY_NONE: the node is in service. It is taken out if it is unfit by a spec, or a
 *   maintenance asks for that, and the breaker has room. Without room it is `blocked`, and an alarm
 *   fires.
 * - HELD_BY_US: it has our mark. The mark is reworded when the fault changes. It is removed once
 *   the node has been good for the hold-down time and has passed the return check.
 * - HELD_BY_OTHER: an administrator or the scheduler took it out. Ripstop changes nothing.
 *
 * Two states keep a good node out until `ripstop clear`. It is `latched` if it has gone out too
 * often within enforce.bounce.within. It is `held` if the finding that took it out was lost with
 * the journal; a reboot ends some holds too. An unknown verdict by itself neither takes a node out
 * nor returns it. A node without a spec goes out only for a maintenance, and returns when that
 * ends. A dry run follows the same rules with a mark that exists only in the memory.
 *
 * A pass has five steps, and can be repeated safely after a failure in any of them:
 *
 * 1. Apply what needs no scheduler, such as `ripstop clear`.
 * 2. Read the node, and correct the memory to match (pass_reconcile.c).
 * 3. Choose one step (rule.c), and take it (pass_mark.c, pass_breaker.c).
 * 4. If the node is out, check that it is still within the breaker's limit (pass_breaker.c).
 * 5. In a maintenance, report when the last job has left.
 */
#include "enforce/pass.h"

#include "base/text.h"
#include "base/units.h"
#include "enforce/pass_steps.h"

/* Short, since an operator may be waiting for the last job to leave. */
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

/* The return check would disturb running jobs, so it waits until the node is idle. */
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
	if (pass->facts.probe_due && pass->node_state.holder == HELD_BY_US)
		return ask_for_check(pass, err);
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

/*
 * Resets the memory, so that simulated and real marks never mix. A hold is always real, and stays.
 */
static void change_mode(struct enforce_pass *pass)
{
	struct enforce_memory fresh = {.dry_run = pass->policy->dry_run,
				       .journal_lost = pass->memory.journal_lost,
				       .agent_started = pass->facts.agent_started};

	pass_unlatch(pass, "enforce.dry_run has changed");
	pass_reset_breaker(pass);
	TEXT_SET(fresh.held, pass->memory.held);
	pass->memory = fresh;
}

/* Applies the changes that need no answer from the scheduler. */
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
	/* The read may have taken many seconds, and the verdict may have changed meanwhile. */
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
