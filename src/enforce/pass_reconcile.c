/*
 * Corrects the memory to match the scheduler, since an administrator, the gate or an earlier agent
 * may have acted since the last pass.
 *
 * It also handles a lost journal. Latched findings are lost with it, so the node looks fit. The
 * first pass after a loss therefore reads the fault back from the mark's reason, and holds the node
 * out until that fault is cleared or a reboot has ended it.
 *
 * A drain does not wait for the disk, so an agent that crashes may lose the very finding for which
 * the node was drained. The first pass after a restart treats that as a lost journal too.
 */
#include <string.h>

#include "base/text.h"
#include "enforce/pass_steps.h"

static bool is_excused(const struct enforce_pass *pass)
{
	return pass->facts.in_boot_grace || pass->facts.in_maintenance;
}

bool pass_would_latch(const struct enforce_pass *pass)
{
	return !pass->memory.out && !is_excused(pass) &&
	       enforce_memory_bounces(&pass->memory, pass->policy, pass->clock());
}

void pass_remember_out(struct enforce_pass *pass, const struct mark *mark)
{
	struct enforce_memory *memory = &pass->memory;
	int64_t now = pass->clock();

	if (!memory->out) {
		memory->excused = is_excused(pass);
		memory->since = mark->since > 0 && mark->since < now ? mark->since : now;
		memory->has_limits = false;
		memory->excess_since = 0;
		TEXT_SET(memory->cause, pass->facts.cause);
	}
	if (*pass->facts.cause)
		TEXT_SET(memory->aliases, pass->facts.aliases);
	memory->out = true;
	memory->mark = *mark;
	memory->acted = now;
}

/*
 * Takes over a mark of ours that the memory lacks. The gate wrote it, or the reply to our write was
 * lost, or the agent has lost its state.
 */
static void adopt(struct enforce_pass *pass, const struct mark *mark)
{
	struct enforce_memory *memory = &pass->memory;
	struct reason reason = reason_parse(mark->reason);
	bool latches = pass_would_latch(pass) || reason.bouncing;

	pass_remember_out(pass, mark);
	if (*reason.fault)
		TEXT_SET(memory->cause, reason.fault);
	memory->excused |= reason.maintenance || reason.booting;
	memory->by_oneshot = false;
	memory->unsettled |= mark->counted && mark->since > pass->clock() - SETTLE_TIME;
	pass_event(pass, EVENT_NODE_ADOPTED, "found %s %s by Ripstop (%s), and will put it back",
		   pass->scheduler->node, pass->scheduler->type->verb_out, mark->reason);
	if (latches)
		pass_latch(pass);
}

/*
 * A dry run leaves a real mark in place. Without one, it acts as if its simulated mark were real.
 */
static void reconcile_dry_run(struct enforce_pass *pass)
{
	struct enforce_memory *memory = &pass->memory;
	struct node_state *node_state = &pass->node_state;
	const struct scheduler_type *type = pass->scheduler->type;

	if (node_state->holder == HELD_BY_US && !memory->left_out) {
		memory->out = false;
		pass_remember_out(pass, &node_state->mark);
		memory->left_out = true;
		pass_event(pass, EVENT_NODE_LEFT_OUT,
			   "%s is really %s (%s), and a dry run returns no node; "
			   "return it by hand, or end the dry run",
			   pass->scheduler->node, type->verb_out, node_state->mark.reason);
	}
	if (node_state->holder == HELD_BY_NONE && memory->out && !memory->left_out) {
		node_state->holder = HELD_BY_US;
		node_state->mark = memory->mark;
	}
}

/* Whether the agent has found the fault again, as it does with an Xid that is still in the log. */
static bool is_known(const struct enforce_facts *facts, const char *fault)
{
	size_t len = strlen(facts->cause);

	return enforce_facts_bad(facts) && text_starts(fault, facts->cause) &&
	       strchr(" ", fault[len]);
}

/*
 * Whether the agent has restarted, and may not have stored the finding that our mark names. The
 * agent stores this memory after the finding, so a stored mark proves that the finding was stored
 * too. The gate stores its memory elsewhere, and relies on `unstored`.
 */
static bool mark_may_be_unstored(const struct enforce_pass *pass)
{
	const struct enforce_memory *memory = &pass->memory;
	const struct node_state *node_state = &pass->node_state;

	if (!pass->facts.agent_started || pass->facts.agent_started == memory->agent_started ||
	    node_state->holder != HELD_BY_US)
		return false;
	return memory->unstored || !memory->out ||
	       !text_equal(reason_parse(memory->mark.reason).fault,
			   reason_parse(node_state->mark.reason).fault);
}

static void reconcile_lost_journal(struct enforce_pass *pass, bool mark_unstored)
{
	struct enforce_memory *memory = &pass->memory;
	const struct enforce_facts *facts = &pass->facts;
	struct reason reason = reason_parse(pass->node_state.mark.reason);
	bool is_new = facts->journal_lost && facts->journal_lost != memory->journal_lost;
	bool is_real = !memory->dry_run || memory->left_out;
	int64_t now = pass->clock();

	if (is_new)
		memory->journal_lost = facts->journal_lost;
	if (facts->agent_started) {
		memory->agent_started = facts->agent_started;
		memory->unstored = facts->unstored;
	}
	if (mark_unstored)
		memory->mark = pass->node_state.mark;
	if ((is_new || mark_unstored) && memory->out && is_real &&
	    cause_is(reason.fault, CODE_LATCHED) && !is_known(facts, reason.fault) &&
	    !enforce_facts_reboot_ended(facts, reason.fault, memory->since, now)) {
		TEXT_SET(memory->held, reason.fault);
		pass_event(pass, EVENT_NODE_HELD,
			   "%s stays out for %s, a finding that was lost with the journal; "
			   "repair it, then run: ripstop clear %.*s",
			   pass->scheduler->node, reason.fault, (int)strcspn(reason.fault, " "),
			   reason.fault);
	}
	if (*memory->held && is_known(facts, memory->held))
		pass_end_hold(pass, "its finding is open again, and takes over");
	if (*memory->held && enforce_facts_reboot_ended(facts, memory->held, memory->since, now))
		pass_end_hold(pass, "it has rebooted");
}

static void note_other_holder(struct enforce_pass *pass)
{
	struct enforce_memory *memory = &pass->memory;
	bool matters =
		memory->out || enforce_facts_bad(&pass->facts) || pass->facts.maintenance_drains;

	if (pass->node_state.holder != HELD_BY_OTHER || !matters) {
		memory->left_alone = false;
	} else if (!memory->left_alone) {
		memory->left_alone = true;
		pass_event(pass, EVENT_NODE_LEFT_ALONE,
			   "someone else keeps %s out (%s), and that stays", pass->scheduler->node,
			   pass->node_state.mark.reason);
	}
}

void pass_reconcile(struct enforce_pass *pass)
{
	struct enforce_memory *memory = &pass->memory;
	const struct node_state *node_state = &pass->node_state;
	bool mark_unstored = !memory->dry_run && mark_may_be_unstored(pass);

	if (memory->dry_run)
		reconcile_dry_run(pass);
	if (node_state->holder == HELD_BY_US && !memory->out)
		adopt(pass, &node_state->mark);
	if (node_state->holder == HELD_BY_NONE && memory->out)
		pass_event(pass, EVENT_NODE_FOUND_BACK,
			   "found %s %s, by someone else or by a call whose answer was lost",
			   pass->scheduler->node, pass->scheduler->type->verb_back);
	note_other_holder(pass);
	if (node_state->holder != HELD_BY_US) {
		memory->excused |= memory->out;
		memory->out = memory->unsettled = memory->left_out = false;
		pass_unlatch(pass, "someone else has taken it in hand");
		pass_end_hold(pass, "someone else has taken it in hand");
	} else if (!memory->since) {
		/* The first release did not store `since`. */
		memory->since = node_state->mark.since > 0 ? node_state->mark.since : memory->acted;
	}
	reconcile_lost_journal(pass, mark_unstored);
}
