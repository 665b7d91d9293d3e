#include "fleet/probe_report.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/units.h"
#include "fleet/probe_summary.h"
#include "model/probe_json.h"
#include "probe/report.h"
#include "render/json_writer.h"
#include "render/report.h"
#include "render/style.h"

/* A port's best figures, since a bad partner spoils those of their path. */
struct best {
	double loss, latency_us;
};

/* One for each port of the plan. The caller frees them. */
static struct best *find_best(const struct probe_plan *plan)
{
	size_t port_count, count;
	struct best *best;

	probe_plan_ports(plan, &port_count);
	if (!(best = calloc(port_count + 1, sizeof *best)))
		return NULL;
	for (size_t i = 0; i < port_count; i++)
		best[i] = (struct best){UNKNOWN, UNKNOWN};
	for (const struct probe_path *path = probe_plan_paths(plan, &count); count--; path++) {
		struct best *own = &best[path->from];

		own->loss = probe_least_known(own->loss, path->loss);
		own->latency_us = probe_least_known(own->latency_us, path->latency_us);
	}
	return best;
}

static json_t *port_to_json(const struct probed_port *port, const struct best *best)
{
	json_t *json = probe_conclusion_to_json(&port->conclusion);

	json = json_with(json, "rail", json_text(port->port.rail));
	json = json_with(json, "far_end", far_end_to_json(&port->port.far_end));
	json = json_with(json, "least_loss", probe_figure_to_json(best->loss));
	return json_with(json, "latency_us", probe_figure_to_json(best->latency_us));
}

static void put_nodes(struct buf *out, const struct fleet_probe *probe)
{
	struct best *best = find_best(probe->plan);

	out->failed |= !best;
	json_open(out, "nodes", '[');
	for (size_t index = 0; best && index < probe->targets->count; index++) {
		const struct probed_node *node = &probe->nodes[index];

		json_open(out, NULL, '{');
		json_put_text(out, "node", probe->targets->items[index].name);
		json_put_text(out, "verdict", verdict_names[probed_node_verdict(node)]);
		json_put_text(out, "reason", node->failure);
		json_open(out, "ports", '[');
		for (size_t i = 0; i < node->port_count; i++)
			json_put_new(out, NULL,
				     port_to_json(&node->ports[i], &best[node->first_port + i]));
		buf_puts(out, "]}");
	}
	buf_putc(out, ']');
	free(best);
}

static void put_findings(struct buf *out, const struct fleet_probe *probe, enum severity severity)
{
	for (size_t node = 0; node < probe->targets->count; node++) {
		const struct findings *findings = &probe->nodes[node].findings;

		for (size_t i = 0; i < findings->count; i++)
			if (findings->items[i].severity == severity)
				json_put_new(
					out, NULL,
					json_with(finding_to_json(&findings->items[i]), "node",
						  json_text(probe->targets->items[node].name)));
	}
}

static void put_paths(struct buf *out, const struct fleet_probe *probe)
{
	size_t count;
	const struct probe_port *ports = probe_plan_ports(probe->plan, &count);
	const struct target *targets = probe->targets->items;

	json_open(out, "paths", '[');
	for (const struct probe_path *path = probe_plan_paths(probe->plan, &count); count--;
	     path++) {
		json_open(out, NULL, '{');
		json_put_text(out, "from_node", targets[probe->owners[path->from]].name);
		json_put_text(out, "to_node", targets[probe->owners[path->to]].name);
		probe_path_json(out, ports, path);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}

void fleet_probe_json(const struct fleet_probe *probe, int64_t wall, bool with_paths,
		      struct buf *out)
{
	json_t *summary = fleet_probe_summary(probe), *value;
	const char *key;

	out->failed |= !summary;
	buf_puts(out, "{\"version\":1");
	json_put_text(out, "time", clock_format(wall).text);
	json_object_foreach (summary, key, value)
		json_put_new(out, key, json_incref(value));
	json_decref(summary);
	json_open(out, "findings", '[');
	put_findings(out, probe, SEVERITY_CRITICAL);
	put_findings(out, probe, SEVERITY_WARNING);
	put_findings(out, probe, SEVERITY_INFO);
	buf_putc(out, ']');
	put_nodes(out, probe);
	if (with_paths)
		put_paths(out, probe);
	buf_puts(out, "}\n");
}

/* "gpu[001-004] mlx5_0:1, mlx5_1:1" */
static void put_members(struct buf *out, const json_t *group)
{
	const json_t *ports = json_object_get(group, "ports");

	buf_clean(out, json_get_text(group, "hostlist"));
	for (size_t i = 0; i < json_array_size(ports); i++) {
		buf_puts(out, i ? ", " : " ");
		buf_clean(out, json_string_value(json_array_get(ports, i)));
	}
}

static void put_switches(struct buf *out, const json_t *switches, bool colour)
{
	for (size_t i = 0; i < json_array_size(switches); i++) {
		const json_t *suspect = json_array_get(switches, i);

		buf_putc(out, '\n');
		put_painted(out, colour, RED, json_get_text(suspect, "message"));
		buf_puts(out, "\n          ");
		put_members(out, suspect);
		buf_printf(out, "\n          %s\n", json_get_text(suspect, "action"));
	}
}

/* Leaves out the findings that a switch's paragraph stands for. */
static void put_faults(struct buf *out, const char *name, const struct probed_node *node,
		       bool colour)
{
	struct judgement judgement = {.verdict = findings_verdict(&node->findings)};

	for (size_t i = 0; i < node->port_count; i++)
		for (size_t k = 0; k < node->findings.count; k++)
			if (text_equal(node->findings.items[k].subject, node->ports[i].port.name) &&
			    !probed_port_shares_switch(&node->ports[i]))
				out->failed |= !findings_add(&judgement.findings,
							     &node->findings.items[k]);
	if (judgement.findings.count) {
		findings_sort(&judgement.findings);
		buf_putc(out, '\n');
		render_verdict_text(out, name, &judgement, colour);
	}
	findings_free(&judgement.findings);
}

static void put_reasons(struct buf *out, const char *heading, const json_t *groups)
{
	if (json_array_size(groups))
		buf_printf(out, "\n%s:\n", heading);
	for (size_t i = 0; i < json_array_size(groups); i++) {
		buf_puts(out, "  ");
		put_members(out, json_array_get(groups, i));
		buf_puts(out, "  ");
		buf_clean(out, json_get_text(json_array_get(groups, i), "reason"));
		buf_putc(out, '\n');
	}
}

static struct unit_text count_cell(const json_t *rail, const char *key)
{
	struct unit_text cell;

	TEXT_FORMAT(cell.text, "%lld", (long long)json_get_int(rail, key, 0));
	return cell;
}

static struct unit_text speed_cell(const json_t *rail, const char *key)
{
	return probe_format_gbps(json_get_real(rail, key, UNKNOWN));
}

static void put_rails(struct buf *out, const json_t *rails)
{
	struct table table = {.right = 0x1f << 1};

	if (!json_array_size(rails))
		return;
	buf_putc(out, '\n');
	TABLE_ROW(&table, "RAIL", "PASSED", "DID BADLY", "NOT TESTED", "SLOWEST", "MEDIAN");
	for (size_t i = 0; i < json_array_size(rails); i++) {
		const json_t *rail = json_array_get(rails, i);

		TABLE_ROW(&table, json_get_text(rail, "rail"), count_cell(rail, "passed").text,
			  count_cell(rail, "did_badly").text, count_cell(rail, "not_tested").text,
			  speed_cell(rail, "least_gbps").text,
			  speed_cell(rail, "median_gbps").text);
	}
	table_finish(&table, out);
}

void fleet_probe_text(const struct fleet_probe *probe, bool colour, struct buf *out)
{
	json_t *summary = fleet_probe_summary(probe);
	size_t nodes = probe->targets->count, rounds = probe_plan_rounds(probe->plan);
	struct judgement overall = {.verdict = fleet_probe_verdict(probe)};
	char title[64];

	out->failed |= !summary;
	TEXT_FORMAT(title, "%zu node%s, %zu round%s", nodes, nodes == 1 ? "" : "s", rounds,
		    rounds == 1 ? "" : "s");
	TEXT_SET(overall.reason, json_get_text(summary, "reason"));
	render_verdict_text(out, title, &overall, colour);
	put_switches(out, json_object_get(summary, "switches"), colour);
	for (size_t node = 0; node < nodes; node++)
		put_faults(out, probe->targets->items[node].name, &probe->nodes[node], colour);
	put_reasons(out, "Not tested", json_object_get(summary, "not_tested"));
	put_reasons(out, "These agents did not take the result into their verdicts",
		    json_object_get(summary, "not_recorded"));
	put_rails(out, json_object_get(summary, "rails"));
	json_decref(summary);
}
