#include "slurm/gate.h"

#include <poll.h>
#include <sys/param.h>

#include "base/text.h"
#include "enforce/return_check.h"
#include "slurm/gate_state.h"
#include "slurm/node.h"

/* Slurm ends a health check after 60 s. */
#define CHECK_TIME_LIMIT (40 * SECOND)
/* Slurm records drains to the second, so another node can still tie with ours for this long. */
#define TIE_TIME 1200
#define PORT_POLL 500
#define NO_SPEC "it has no spec, without which Ripstop drains nothing"

json_t *gate_input_json(const struct enforce_facts *facts, const struct slurm_config *slurm,
			const struct enforce_policy *policy)
{
	json_t *input = enforce_facts_to_json(facts);
	json_t *settings = json_pack(
		"{s:o, s:o, s:o, s:I, s:o}", "node", json_text(slurm->present ? slurm->node : NULL),
		"drain",
		slurm->drain == DRAIN_UNSET ? json_null() : json_boolean(slurm->drain == DRAIN_ON),
		"partitions", json_text(slurm->partitions), "port_wait_ms",
		(json_int_t)slurm->port_wait, "policy", enforce_policy_to_json(policy));
	int result = json_object_update(input, settings);

	json_decref(settings);
	if (result == 0)
		return input;
	json_decref(input);
	return NULL;
}

int gate_read_input(struct gate *gate, const json_t *input, struct error *err)
{
	const json_t *drain = json_object_get(input, "drain");
	const char *node = json_get_text(input, "node");

	if (enforce_facts_from_json(&gate->facts, input, err) < 0 ||
	    (*node && slurm_config_set_node(&gate->slurm, node, err) < 0))
		return -1;
	enforce_policy_merge_json(&gate->policy, json_object_get(input, "policy"));
	if (*json_get_text(input, "partitions"))
		TEXT_SET(gate->slurm.partitions, json_get_text(input, "partitions"));
	if (*node)
		gate->slurm.port_wait = MIN(
			json_get_int(input, "port_wait_ms", gate->slurm.port_wait), PORT_WAIT_MAX);
	gate->agent_drains = json_is_true(drain);
	if (json_is_false(drain))
		gate->slurm.drain = DRAIN_OFF;
	return 0;
}

static int check_and_retry(struct enforce_pass *pass, struct error *err)
{
	int64_t limit = pass->policy->return_check_timeout;
	struct return_check check = {spawn_check, pass->clock, &pass->policy->return_check,
				     limit < CHECK_TIME_LIMIT ? limit : CHECK_TIME_LIMIT};
	json_t *event;
	bool passed;

	if (enforce_needs_probe(pass->policy, &pass->facts, &pass->node_state))
		return error_set(err, "the node was out for a link, and only the agent can run "
				      "enforce.return_probe, so it stays out; start ripstopd");
	if (pass->policy->return_check.count == 0)
		return error_set(err, "the agent has a return_check that the gate's config file "
				      "lacks, so the node stays out; give both the same file");
	event = return_check_run(&check, &passed);
	if (!pass->events)
		pass->events = json_array();
	json_array_append_new(pass->events, event);
	pass->facts.checked = passed;
	pass->facts.check_failed = !passed;
	return passed || !pass->node_state.mark.counted ? enforce_pass_run(pass, err) : 0;
}

static int run_passes(struct gate *gate, struct enforce_pass *pass, struct error *err)
{
	bool unfit = enforce_facts_bad(&gate->facts);
	int result;

	/* The usual case, at the start of every job, sends the controller no request. */
	if (!unfit && (pass->facts.take_only ||
		       (gate->facts.verdict == VERDICT_UNKNOWN && !gate->facts.maintenance_drains)))
		return 0;
	result = enforce_pass_run(pass, err);
	/* Fail a job only if Slurm has just confirmed the drain, never from memory alone. */
	gate->drained =
		unfit && !gate->policy.dry_run && pass->memory.out && (result == 0 || pass->acted);
	if (result == 0 && pass->wants_check)
		return check_and_retry(pass, err);
	/*
	 * Settle any tie first. If the prolog failed and the breaker then returned the node, Slurm
	 * would keep it drained for a "Prolog error" that nobody clears.
	 */
	if (result == 0 && gate->drained && pass->memory.unsettled) {
		poll(NULL, 0, TIE_TIME);
		result = enforce_pass_run(pass, err);
		gate->drained = pass->memory.out;
	}
	return result;
}

/* An agent that drains records the other events itself. */
static void keep_only_actions(json_t *events, bool dry_run)
{
	for (size_t i = json_array_size(events); i-- > 0;) {
		const char *kind = json_get_text(json_array_get(events, i), "kind");

		if (dry_run || (!text_equal(kind, EVENT_NODE_TAKEN_OUT) &&
				!text_equal(kind, EVENT_NODE_STEPPED_BACK)))
			json_array_remove(events, i);
	}
}

static int run_alone(struct gate *gate, struct enforce_pass *pass, struct error *err)
{
	struct gate_state state;
	struct error state_error;
	/* Without its state the gate still drains: that matters more than the hold-down. */
	int kept = gate_state_open(&state, gate->state_dir, gate->slurm.node, gate->policy.dry_run,
				   &pass->memory, &state_error);
	int result;

	pass->facts.hold_down_done = gate_state_hold_down_done(
		&state, enforce_facts_good(&gate->facts), gate->policy.hold_down);
	result = run_passes(gate, pass, err);
	if (kept == 0)
		kept = gate_state_save(&state, &pass->memory, &state_error);
	gate_state_close(&state);
	if (result == 0 && kept < 0)
		return error_set(err, "cannot time the hold-down: %s", state_error.text);
	return result;
}

static void explain_not_drained(struct gate *gate, const struct enforce_pass *pass)
{
	const struct node_state *node_state = &pass->node_state;
	const char *why = "Slurm could not be asked, or refused the drain";

	if (!gate->facts.has_spec)
		why = NO_SPEC;
	else if (gate->policy.dry_run)
		why = "this is a dry run";
	else if (pass->has_read && node_state->powering_up)
		why = "it is powering up, and a drain would kill the job";
	else if (pass->has_read && pass->memory.blocked)
		why = "the breaker allows no more nodes out; see enforce.max_out";
	TEXT_SET(gate->why_not_drained, why);
	if (pass->has_read && node_state->holder == HELD_BY_OTHER)
		TEXT_FORMAT(gate->why_not_drained,
			    "someone else keeps it out (%s), and Ripstop leaves that to them",
			    node_state->mark.reason);
}

static int decide(struct gate *gate, bool *powering_up, struct error *err)
{
	struct enforce_pass pass = {.policy = &gate->policy,
				    .facts = gate->facts,
				    .clock = clock_wall,
				    .events = gate->events};
	int result;

	pass.facts.take_only = gate->agent_drains || gate->in_prolog;
	pass.scheduler = slurm_node_create(&gate->slurm, err);
	if (!pass.scheduler)
		return -1;
	result = gate->agent_drains ? run_passes(gate, &pass, err) : run_alone(gate, &pass, err);
	if (gate->agent_drains)
		keep_only_actions(pass.events, gate->policy.dry_run);
	gate->events = pass.events;
	*powering_up = pass.node_state.powering_up;
	explain_not_drained(gate, &pass);
	pass.scheduler->type->destroy(pass.scheduler);
	return result;
}

static bool waits_for_ports(const struct gate *gate)
{
	return gate->in_prolog && !gate->policy.dry_run && enforce_facts_bad(&gate->facts) &&
	       gate->facts.only_ports;
}

/* slurmd is often up before the subnet manager has found the ports. */
static int await_ports(struct gate *gate, struct error *err)
{
	int64_t end = clock_mono() + gate->slurm.port_wait, left;

	while (waits_for_ports(gate) && (left = end - clock_mono()) > 0) {
		poll(NULL, 0, (int)MIN(left, PORT_POLL));
		if (gate->refresh_facts(gate, err) < 0)
			return -1;
	}
	return 0;
}

int gate_run(struct gate *gate, struct error *err)
{
	const struct enforce_facts *facts = &gate->facts;
	bool booting = facts->in_boot_grace, powering_up = false;

	if (gate->slurm.drain == DRAIN_OFF) {
		TEXT_SET(gate->why_not_drained, "slurm.drain is false");
		return 0;
	}
	/*
	 * Without a spec only a maintenance drains, and only an agent knows of one. An unknown
	 * verdict goes on, since it must restart the hold-down.
	 */
	if (!facts->has_spec && facts->oneshot && facts->verdict != VERDICT_UNKNOWN) {
		TEXT_SET(gate->why_not_drained, NO_SPEC);
		return 0;
	}
	TEXT_SET(gate->why_not_drained, "the gate itself has failed");
	if ((booting && await_ports(gate, err) < 0) || decide(gate, &powering_up, err) < 0)
		return -1;
	if (booting || !powering_up || !waits_for_ports(gate))
		return 0;
	return await_ports(gate, err) < 0 ? -1 : decide(gate, &powering_up, err);
}
