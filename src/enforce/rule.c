#include "enforce/rule.h"

#include "base/text.h"
#include "enforce/unproven.h"

#define CHECK_FAULT "return_check_failed"

static struct reason current_reason(const struct node_state *node_state)
{
	return reason_parse(node_state->holder == HELD_BY_US ? node_state->mark.reason : "");
}

struct reason enforce_reason(const struct enforce_facts *facts, const struct enforce_memory *memory,
			     const struct node_state *node_state)
{
	struct reason current = current_reason(node_state);
	struct reason reason = {.maintenance = facts->maintenance_drains,
				.bouncing = memory->latched};
	bool bad = enforce_facts_bad(facts), good = enforce_facts_good(facts);
	/* A node that the breaker counted before a reboot stays counted while it boots. */
	bool was_counted = node_state->holder == HELD_BY_US && node_state->mark.counted;

	if (*memory->held && !facts->broken)
		TEXT_SET(reason.fault, memory->held);
	else if (bad)
		TEXT_FORMAT(reason.fault, "%s%s", facts->cause, facts->details);
	else if (!good || memory->latched)
		TEXT_SET(reason.fault, *current.fault || !good ? current.fault : memory->cause);
	else if (facts->check_failed)
		TEXT_SET(reason.fault, *current.fault ? current.fault : CHECK_FAULT);

	/* A broken node also keeps that tag, and so its place, while its ports come up. */
	reason.broken = (bad && facts->broken) ||
			(current.broken && (*memory->held || facts->check_failed ||
					    (!good && (!bad || facts->in_boot_grace))));
	reason.booting = bad && facts->in_boot_grace && !was_counted && !reason.maintenance;
	if (!reason.maintenance)
		return reason;
	TEXT_SET(reason.words, facts->maintenance_reason);
	/* Maintenance causes many brief faults, and naming each one would cost a write. */
	if (!reason.broken && !reason.bouncing && !cause_is(reason.fault, CODE_LATCHED))
		reason.fault[0] = '\0';
	return reason;
}

/* A single reading cannot tell whether a latched fault, bouncing or a maintenance has ended. */
static bool needs_agent_to_end(const struct enforce_facts *facts,
			       const struct enforce_memory *memory, const struct mark *mark)
{
	struct reason reason = reason_parse(mark->reason);

	if (!facts->oneshot ||
	    (memory->by_oneshot && text_equal(memory->mark.reason, mark->reason)))
		return false;
	return cause_is(reason.fault, CODE_LATCHED) || reason.bouncing || reason.maintenance;
}

/* For a node that we hold, and that is to stay out. */
static enum step stay_out(const struct enforce_policy *policy, const struct enforce_facts *facts,
			  const struct enforce_memory *memory, const struct node_state *node_state)
{
	struct reason reason = enforce_reason(facts, memory, node_state);
	struct mark wanted = mark_from_reason(&reason);
	bool changes_limit =
		policy->limits.separate && reason.broken != current_reason(node_state).broken;

	if (node_state->down || node_state->powering_up)
		return STEP_NONE;
	if (wanted.counted && (!node_state->mark.counted || changes_limit))
		return enforce_facts_bad(facts) ? STEP_TAKE_OUT : STEP_REWORD;
	return text_equal(wanted.reason, node_state->mark.reason) && !node_state->amended
		       ? STEP_NONE
		       : STEP_REWORD;
}

bool enforce_needs_probe(const struct enforce_policy *policy, const struct enforce_facts *facts,
			 const struct node_state *node_state)
{
	return policy->return_probe &&
	       (facts->links_unproven || cause_is_link(current_reason(node_state).fault));
}

static enum step while_good(const struct enforce_policy *policy, const struct enforce_facts *facts,
			    const struct enforce_memory *memory,
			    const struct node_state *node_state)
{
	/* A latch or a hold may last long, so the breaker must count the node. */
	if (memory->latched || *memory->held)
		return node_state->mark.counted ? STEP_NONE
						: stay_out(policy, facts, memory, node_state);
	if (!facts->hold_down_done || facts->in_maintenance || node_state->rebooting)
		return STEP_NONE;
	/* Go through the breaker, or a faulty check would keep out every node that reboots. */
	if (facts->check_failed && !node_state->mark.counted && !node_state->down &&
	    !node_state->powering_up)
		return STEP_TAKE_OUT;
	/* In a dry run the node still takes jobs, which the check would disturb. */
	if ((policy->has_return_check || enforce_needs_probe(policy, facts, node_state)) &&
	    !facts->checked && !policy->dry_run)
		return STEP_CHECK;
	return STEP_PUT_BACK;
}

/* Only a maintenance takes out a node that has no spec, so the node returns when that ends. */
static enum step without_spec(const struct enforce_facts *facts,
			      const struct node_state *node_state)
{
	struct reason reason = current_reason(node_state);

	if (!reason.maintenance || *reason.fault || facts->in_maintenance || node_state->rebooting)
		return STEP_NONE;
	return facts->verdict == VERDICT_UNFIT ? STEP_NONE : STEP_PUT_BACK;
}

enum step enforce_rule(const struct enforce_policy *policy, const struct enforce_facts *facts,
		       const struct enforce_memory *memory, const struct node_state *node_state)
{
	bool belongs_out = enforce_facts_bad(facts) || facts->maintenance_drains;

	if (node_state->holder == HELD_BY_OTHER || memory->left_out)
		return STEP_NONE;
	if (node_state->holder == HELD_BY_NONE)
		return belongs_out && !node_state->powering_up ? STEP_TAKE_OUT : STEP_NONE;
	if (facts->take_only || needs_agent_to_end(facts, memory, &node_state->mark))
		return STEP_NONE;
	if (belongs_out)
		return stay_out(policy, facts, memory, node_state);
	if (facts->verdict == VERDICT_UNKNOWN || facts->incomplete)
		return STEP_NONE;
	return facts->has_spec ? while_good(policy, facts, memory, node_state)
			       : without_spec(facts, node_state);
}
