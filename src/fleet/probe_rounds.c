/*
 * A round has four steps: connect, run at one end of each pair, run at the other, and check. Each
 * ends on every node before the next begins. Every node is asked in every step, if only about no
 * port, which keeps its session open.
 *
 * A partner that has died looks like a cut cable. So a pair's paths count only if both ends went
 * through all four steps without a problem. A node that fails a step takes no further part.
 */
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "fleet/probe_answers.h"
#include "fleet/probe_private.h"

enum side { RESTING = 0, SIDE_A = 1, SIDE_B = 2 };

static const struct step {
	const char *path, *doing;
	unsigned sides; /* which ends of the pairs take part */
	bool gives_partner, measures;
} steps[] = {
	{"/v1/probe/connect", "connecting", SIDE_A | SIDE_B, .gives_partner = true},
	{"/v1/probe/run", "sending one way", SIDE_A, .measures = true},
	{"/v1/probe/run", "sending the other way", SIDE_B, .measures = true},
	{"/v1/probe/check", "checking", SIDE_A | SIDE_B},
};

/* A port's part in a round. */
struct end {
	enum side side;
	bool called;			 /* in the step that is under way */
	struct probe_path path;		 /* from it to its partner */
	char spoiled[PROBE_REASON_SIZE]; /* why that does not count, or "" */
};

struct round {
	const struct coordinator *coordinator;
	struct fleet_probe *probe;
	struct end *ends; /* one for each port of the plan */
	size_t port_count;
	const struct step *step;
	struct buf body;
	bool failed;
};

static const struct probed_port *port_at(const struct fleet_probe *probe, size_t at)
{
	const struct probed_node *node = &probe->nodes[probe->owners[at]];

	return &node->ports[at - node->first_port];
}

static void spoil(struct round *round, size_t at, const char *own, const char *partners)
{
	struct end *end = &round->ends[at];

	if (end->side == RESTING || end->spoiled[0])
		return;
	TEXT_SET(end->spoiled, own);
	TEXT_SET(round->ends[end->path.to].spoiled, partners);
}

static void drop_port(struct round *round, size_t at, const char *reason)
{
	spoil(round, at, reason, "its partner dropped out");
	probe_plan_skip(round->probe->plan, at, reason);
}

static void drop_node(struct round *round, struct probed_node *node, const char *reason)
{
	TEXT_FORMAT(node->failure, "it dropped out: %s", reason);
	text_clean(node->failure);
	for (size_t i = 0; i < node->port_count; i++)
		if (node->ports[i].endpoint)
			drop_port(round, node->first_port + i, node->failure);
}

static bool takes_part(void *arg, size_t node)
{
	const struct round *round = arg;

	return !round->probe->nodes[node].failure[0];
}

static void put_step(void *arg, size_t index, struct http_call *call)
{
	struct round *round = arg;
	const struct probed_node *node = &round->probe->nodes[index];
	struct buf *body = &round->body;
	const char *separator = "";

	buf_reset(body);
	buf_printf(body, "{\"session\":\"%s\",\"ports\":[", round->coordinator->session);
	for (size_t i = 0; i < node->port_count; i++) {
		struct end *end = &round->ends[node->first_port + i];

		end->called = (end->side & round->step->sides) && !end->spoiled[0];
		if (!end->called)
			continue;
		buf_printf(body, "%s{\"port\":", separator);
		buf_json_string(body, node->ports[i].port.name);
		if (round->step->gives_partner)
			buf_printf(body, ",\"partner\":%s",
				   port_at(round->probe, end->path.to)->endpoint);
		buf_putc(body, '}');
		separator = ",";
	}
	buf_puts(body, "]}");
	round->failed |= body->failed;
	call->body = buf_text(body);
}

static void take_port(struct round *round, size_t at, struct step_answer *answer)
{
	struct end *end = &round->ends[at];

	if (answer->skipped[0]) {
		drop_port(round, at, answer->skipped);
	} else if (answer->problem[0]) {
		spoil(round, at, answer->problem, answer->problem);
	} else if (round->step->measures) {
		answer->path.from = at;
		answer->path.to = end->path.to;
		end->path = answer->path;
	}
}

static int take_ports(struct round *round, const struct probed_node *node, const json_t *ports,
		      struct error *err)
{
	struct step_answer answer;

	if (!json_is_array(ports))
		return error_set(err, "ports: expected a list");
	for (size_t i = 0, taken = 0; i < node->port_count; i++) {
		if (!round->ends[node->first_port + i].called)
			continue;
		if (step_answer_read(&answer, json_array_get(ports, taken++),
				     node->ports[i].port.name, round->step->measures, err) < 0)
			return -1;
		take_port(round, node->first_port + i, &answer);
	}
	return 0;
}

static int on_step(void *arg, const struct answer *answer)
{
	struct round *round = arg;
	struct probed_node *node = &round->probe->nodes[answer->node];
	struct error err;

	if (answer->failure) {
		drop_node(round, node, answer->failure);
	} else if (take_ports(round, node, json_object_get(answer->json, "ports"), &err) < 0) {
		error_prefix(&err, PROBE_BAD_ANSWER);
		drop_node(round, node, err.text);
	}
	return round->failed ? -1 : 0;
}

static int play_step(struct round *round, struct error *err)
{
	char doing[64];
	struct question question = {
		.doing = doing,
		.path = round->step->path,
		.members = TEXTS("ports"),
		.adjust = put_step,
		.answered = on_step,
		.arg = round,
		.cancel = round->coordinator->order->cancel,
	};

	TEXT_FORMAT(doing, "round %zu, %s", probe_plan_rounds(round->probe->plan),
		    round->step->doing);
	return fleet_ask_those(&round->coordinator->fleet, question, takes_part, err);
}

static int record(struct round *round, struct error *err)
{
	for (struct end *end = round->ends; end < round->ends + round->port_count; end++) {
		if (end->side == RESTING)
			continue;
		if (end->spoiled[0])
			probe_path_discard(&end->path, end->spoiled);
		else if (round->probe->timed_out)
			probe_path_discard(&end->path, "the probe ran out of time");
		if (probe_plan_record(round->probe->plan, &end->path) < 0)
			return error_no_memory(err);
	}
	return 0;
}

/* Returns 1 if there may be another round. */
static int play_round(struct round *round, struct error *err)
{
	const struct probe_pair *pairs;
	size_t count;

	if (probe_plan_next(round->probe->plan, &pairs, &count) < 0)
		return error_no_memory(err);
	if (!count)
		return 0;
	for (size_t at = 0; at < round->port_count; at++)
		round->ends[at].side = RESTING;
	for (const struct probe_pair *pair = pairs; pair < pairs + count; pair++) {
		round->ends[pair->a] = (struct end){SIDE_A, .path = {pair->a, pair->b}};
		round->ends[pair->b] = (struct end){SIDE_B, .path = {pair->b, pair->a}};
	}
	for (round->step = steps; round->step < steps + COUNT(steps); round->step++) {
		if (coordinator_is_cancelled(round->coordinator))
			return 0;
		round->probe->timed_out = clock_mono() > round->coordinator->last_start;
		if (round->probe->timed_out)
			break;
		if (play_step(round, err) < 0)
			return -1;
	}
	return record(round, err) < 0 ? -1 : !round->probe->timed_out;
}

int probe_play_rounds(const struct coordinator *coordinator, struct error *err)
{
	struct round round = {coordinator, coordinator->probe};
	int rc = 1;

	probe_plan_ports(round.probe->plan, &round.port_count);
	if (!(round.ends = calloc(round.port_count + 1, sizeof *round.ends)))
		return error_no_memory(err);
	while (rc > 0)
		rc = play_round(&round, err);
	free(round.ends);
	buf_free(&round.body);
	return rc;
}
