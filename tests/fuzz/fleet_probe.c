/*
 * Whatever agents answer in a probe can be paired, judged and reported. The input is one object,
 * with the `ports` of an answer to open, and `steps`: items of answers to run.
 */
#include <stdlib.h>

#include "base/text.h"
#include "fleet/probe_answers.h"
#include "fleet/probe_private.h"
#include "fleet/probe_report.h"

enum { NODES = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void record(struct probe_plan *plan, const json_t *item, size_t from, size_t to)
{
	struct step_answer answer;
	size_t count;
	const struct probe_port *ports = probe_plan_ports(plan, &count);

	if (step_answer_read(&answer, item, ports[from].name, true, NULL) < 0)
		answer = (struct step_answer){.skipped = "rubbish"};
	answer.path.from = from;
	answer.path.to = to;
	if (probe_plan_record(plan, &answer.path) < 0)
		abort();
	if (answer.skipped[0])
		probe_plan_skip(plan, from, answer.skipped);
}

static void play(struct probe_plan *plan, const json_t *steps)
{
	size_t count, taken = 0, most = json_array_size(steps);
	const struct probe_pair *pairs;

	while (most && probe_plan_next(plan, &pairs, &count) == 0 && count)
		for (size_t i = 0; i < count; i++) {
			record(plan, json_array_get(steps, taken++ % most), pairs[i].a, pairs[i].b);
			record(plan, json_array_get(steps, taken++ % most), pairs[i].b, pairs[i].a);
		}
}

static void report(const struct fleet_probe *probe)
{
	struct buf text = {0}, json = {0};
	json_t *parsed;

	fleet_probe_text(probe, true, &text);
	fleet_probe_json(probe, 0, true, &json);
	if (text.failed || json.failed || !(parsed = json_parse(json.data, json.len, NULL)))
		abort();
	json_decref(parsed);
	buf_free(&text);
	buf_free(&json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *json = json_parse((const char *)data, size, NULL);
	struct fleet_probe *probe = calloc(1, sizeof *probe);
	struct targets targets = {0};

	if (!probe || !(probe->nodes = calloc(NODES, sizeof *probe->nodes)) ||
	    targets_add_list(&targets, "gpu[1-4]", NULL) < 0)
		abort();
	probe->targets = &targets;
	for (size_t node = 0; node < NODES; node++)
		probed_node_read(&probe->nodes[node], json_object_get(json, "ports"), NULL);
	if (probe_make_plan(probe, NULL) < 0)
		abort();
	play(probe->plan, json_object_get(json, "steps"));
	if (probe_draw_conclusions(probe, NULL) < 0)
		abort();
	report(probe);
	fleet_probe_destroy(probe);
	targets_free(&targets);
	json_decref(json);
	return 0;
}
