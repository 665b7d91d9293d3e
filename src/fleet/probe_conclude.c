/*
 * Draws a probe's conclusions, and hands them to the agents. The request names no session: what was
 * measured stays true if a job has arrived since. It cannot be cancelled, so that no rack gets half
 * of a result.
 */
#include "base/text.h"
#include "fleet/probe_private.h"
#include "source/probe/findings.h"

struct handover {
	struct fleet_probe *probe;
	struct buf body;
	bool failed;
};

static int make_findings(struct probed_node *node)
{
	struct finding finding;

	for (size_t i = 0; i < node->port_count; i++) {
		if (!probe_finding(&node->ports[i].conclusion, &finding))
			continue;
		finding.far_end = node->ports[i].port.far_end;
		if (!findings_add(&node->findings, &finding))
			return -1;
	}
	return 0;
}

/*
 * A pair's failure is no finding if the retries that would have told its ends apart were cut off.
 */
static void drop_unsettled(struct probe_conclusion *conclusion, const struct probe_port *ports,
			   bool timed_out)
{
	struct probe_outcome *outcome = &conclusion->outcome;

	if (outcome->result != PROBE_FAILED_UNCLEAR && outcome->result != PROBE_SLOW_UNCLEAR)
		return;
	if (!timed_out && !ports[outcome->partner].skipped[0])
		return;
	outcome->result = PROBE_NOT_TESTED;
	outcome->shares_switch = false;
	TEXT_FORMAT(outcome->reason, "it did badly with %s, and %s before either could be blamed",
		    conclusion->partner, timed_out ? "time ran out" : "that dropped out");
}

int probe_draw_conclusions(struct fleet_probe *probe, struct error *err)
{
	const struct probe_outcome *outcomes = probe_plan_outcomes(probe->plan);
	size_t count;
	const struct probe_port *ports = probe_plan_ports(probe->plan, &count);

	if (!outcomes)
		return error_no_memory(err);
	for (size_t at = 0; at < count; at++) {
		const struct probed_node *node = &probe->nodes[probe->owners[at]];
		struct probed_port *port = &node->ports[at - node->first_port];

		port->conclusion = probe_conclusion_of(ports, outcomes, at);
		drop_unsettled(&port->conclusion, ports, probe->timed_out);
	}
	for (size_t node = 0; node < probe->targets->count; node++)
		if (make_findings(&probe->nodes[node]) < 0)
			return error_no_memory(err);
	return 0;
}

static bool was_tested(void *arg, size_t index)
{
	const struct handover *handover = arg;
	const struct probed_node *node = &handover->probe->nodes[index];

	for (size_t i = 0; i < node->port_count; i++)
		if (node->ports[i].conclusion.outcome.result != PROBE_NOT_TESTED)
			return true;
	return false;
}

static void put_conclusions(void *arg, size_t index, struct http_call *call)
{
	struct handover *handover = arg;
	const struct probed_node *node = &handover->probe->nodes[index];
	struct buf *body = &handover->body;

	buf_reset(body);
	buf_puts(body, "{\"ports\":[");
	for (size_t i = 0; i < node->port_count; i++) {
		json_t *json = probe_conclusion_to_json(&node->ports[i].conclusion);

		buf_puts(body, i ? "," : "");
		buf_json(body, json);
		json_decref(json);
	}
	buf_puts(body, "]}");
	handover->failed |= body->failed;
	call->body = buf_text(body);
}

static int on_concluded(void *arg, const struct answer *answer)
{
	const struct handover *handover = arg;
	struct probed_node *node = &handover->probe->nodes[answer->node];

	if (answer->failure)
		TEXT_SET(node->unrecorded, answer->failure);
	else if (name_index(verdict_names, json_get_text(answer->json, "verdict")) < 0)
		TEXT_SET(node->unrecorded, PROBE_BAD_ANSWER ": it holds no verdict");
	text_clean(node->unrecorded);
	return handover->failed ? -1 : 0;
}

static bool has_findings(void *arg, size_t index)
{
	const struct handover *handover = arg;
	const struct probed_node *node = &handover->probe->nodes[index];

	return node->findings.count && !node->unrecorded[0];
}

/*
 * Only the agent knows the spec's severity and the part's serial number. A finding with another
 * message is one that it kept from an earlier probe.
 */
static int on_verdict(void *arg, const struct answer *answer)
{
	const struct handover *handover = arg;
	const struct findings *findings = &handover->probe->nodes[answer->node].findings;
	const json_t *list = json_object_get(answer->json, "findings");
	struct finding theirs, *ours;

	for (size_t i = 0; i < json_array_size(list); i++)
		if (finding_from_json(&theirs, json_array_get(list, i)) == 0 &&
		    (ours = findings_find(findings, theirs.code, theirs.subject)) &&
		    text_starts(theirs.message, ours->message))
			*ours = theirs;
	return 0;
}

int probe_send_conclusions(const struct fleet *fleet, struct fleet_probe *probe, struct error *err)
{
	struct handover handover = {probe};
	struct question conclude = {
		.doing = "recording the result",
		.path = "/v1/probe/conclude",
		.members = TEXTS("verdict"),
		.adjust = put_conclusions,
		.answered = on_concluded,
		.arg = &handover,
	};
	struct question verdict = {
		.doing = "naming the parts",
		.path = "/v1/verdict",
		.members = TEXTS("findings"),
		.answered = on_verdict,
		.arg = &handover,
	};
	int rc;

	rc = fleet_ask_those(fleet, conclude, was_tested, err);
	buf_free(&handover.body);
	return rc < 0 ? -1 : fleet_ask_those(fleet, verdict, has_findings, err);
}
