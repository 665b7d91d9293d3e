#include "fleet/probe_summary.h"

#include "base/text.h"
#include "fleet/tree.h"

/* Ports are collected in groups, each {"nodes": {NAME: null}, "ports": {NAME: null}, ...}. */
struct groups {
	json_t *switches, *not_tested, *not_recorded, *rails;
	size_t counts[PROBE_NO_PATH + 1];
	size_t port_count, absent_nodes;
	int rc;
};

static enum probe_result result_of(const struct probed_port *port)
{
	return port->conclusion.outcome.result;
}

enum verdict probed_node_verdict(const struct probed_node *node)
{
	bool doubtful = node->failure[0], tested = false;

	for (size_t i = 0; i < node->port_count; i++) {
		tested |= result_of(&node->ports[i]) != PROBE_NOT_TESTED;
		doubtful |=
			result_of(&node->ports[i]) == PROBE_NOT_TESTED && !node->ports[i].optional;
	}
	return verdict_worse(findings_verdict(&node->findings),
			     doubtful || !tested ? VERDICT_UNKNOWN : VERDICT_FIT);
}

enum verdict fleet_probe_verdict(const struct fleet_probe *probe)
{
	enum verdict verdict = probe->timed_out ? VERDICT_UNKNOWN : VERDICT_FIT;

	for (size_t node = 0; node < probe->targets->count; node++)
		verdict = verdict_worse(verdict, probed_node_verdict(&probe->nodes[node]));
	return verdict;
}

bool probed_port_shares_switch(const struct probed_port *port)
{
	return port->conclusion.outcome.shares_switch && result_of(port) != PROBE_NOT_TESTED;
}

/* json_text makes a name valid UTF-8, as a key must be. */
static json_t *member(json_t *object, const char *name, json_t *(*create)(void))
{
	json_t *key = json_text(name);
	json_t *found =
		json_member(object, json_is_string(key) ? json_string_value(key) : "", create);

	json_decref(key);
	return found;
}

/* `port` may be NULL. */
static int join(json_t *group, const char *node, const char *port)
{
	if (!member(json_member(group, "nodes", json_object), node, json_null))
		return -1;
	return !port || member(json_member(group, "ports", json_object), port, json_null) ? 0 : -1;
}

static int count_in(json_t *group, const char *key)
{
	return json_object_set_new(group, key, json_integer(json_get_int(group, key, 0) + 1));
}

static void add_to_switch(struct groups *groups, const char *node, const struct probed_port *port)
{
	const struct far_end *far_end = &port->port.far_end;
	char key[2 * NAME_SIZE + SUBJECT_SIZE];
	json_t *group;

	if (far_end->id[0])
		TEXT_FORMAT(key, "switch %s", far_end->id);
	else
		TEXT_FORMAT(key, "rail %s", port->port.rail);
	group = member(groups->switches, key, json_object);
	groups->rc |= count_in(group, "of");
	if (!probed_port_shares_switch(port))
		return;
	groups->rc |= join(group, node, port->port.name) | count_in(group, "count") |
		      json_object_set_new(group, "switch", json_text(far_end->name)) |
		      json_object_set_new(group, "id", json_text(far_end->id));
}

static void add_to_rail(struct groups *groups, const struct probed_port *port)
{
	json_t *rail = member(groups->rails, port->port.rail, json_object);
	enum probe_result result = result_of(port);
	double gbps = port->conclusion.outcome.gbps;

	groups->rc |= count_in(rail, result == PROBE_PASSED	  ? "passed"
				     : result == PROBE_NOT_TESTED ? "not_tested"
								  : "did_badly");
	if (result != PROBE_NOT_TESTED && gbps >= 0)
		groups->rc |= json_array_append_new(json_member(rail, "gbps", json_array),
						    json_real(gbps));
}

static void add_node(struct groups *groups, const char *name, const struct probed_node *node)
{
	groups->absent_nodes += !node->port_count;
	groups->port_count += node->port_count;
	if (node->failure[0])
		groups->rc |=
			join(member(groups->not_tested, node->failure, json_object), name, NULL);
	if (node->unrecorded[0])
		groups->rc |= join(member(groups->not_recorded, node->unrecorded, json_object),
				   name, NULL);
	for (size_t i = 0; i < node->port_count; i++) {
		const struct probed_port *port = &node->ports[i];

		groups->counts[result_of(port)]++;
		add_to_rail(groups, port);
		if (result_of(port) != PROBE_NOT_TESTED)
			add_to_switch(groups, name, port);
	}
}

/* Nodes share a line only if the same ports of theirs were left out, for the same reason. */
static void add_untested_ports(struct groups *groups, const char *name,
			       const struct probed_node *node)
{
	json_t *by_reason = json_object(), *ports;
	const char *reason;

	groups->rc |= by_reason ? 0 : -1;
	for (size_t i = 0; i < node->port_count; i++) {
		const struct probe_conclusion *port = &node->ports[i].conclusion;

		if (port->outcome.result == PROBE_NOT_TESTED &&
		    !text_equal(port->outcome.reason, node->failure))
			groups->rc |= json_array_append_new(
				member(by_reason, port->outcome.reason, json_array),
				json_text(port->port));
	}
	json_object_foreach (by_reason, reason, ports) {
		struct buf key = {0};
		json_t *group;

		buf_json(&key, ports);
		buf_puts(&key, reason);
		group = key.failed ? NULL : member(groups->not_tested, key.data, json_object);
		groups->rc |= join(group, name, NULL) | json_object_set(group, "list", ports) |
			      json_object_set_new(group, "reason", json_text(reason));
		buf_free(&key);
	}
	json_decref(by_reason);
}

static json_t *keys_of(json_t *object)
{
	json_t *keys = json_array(), *value;
	const char *key;
	int rc = 0;

	json_object_foreach (object, key, value)
		rc |= json_array_append_new(keys, json_string(key));
	return json_unless_failed(keys, rc);
}

static json_t *hostlist_of(const json_t *group)
{
	json_t *names = keys_of(json_object_get(group, "nodes"));
	json_t *folded = names ? names_fold(names) : NULL;

	json_decref(names);
	return folded;
}

/* A group of whole nodes has its reason as its key, and null for its ports. */
static json_t *reason_to_json(const char *key, json_t *group)
{
	json_t *ports = json_object_get(group, "list");

	return json_pack("{s:o, s:O?, s:o}", "hostlist", hostlist_of(group), "ports", ports,
			 "reason", json_text(ports ? json_get_text(group, "reason") : key));
}

static json_t *switch_to_json(const char *key, json_t *group)
{
	const char *name = json_get_text(group, "switch"), *id = json_get_text(group, "id");
	json_int_t count = json_get_int(group, "count", 0), of = json_get_int(group, "of", 0);
	char message[384];

	if (name[0] && id[0])
		TEXT_FORMAT(message, "switch %s (%s)", name, id);
	else
		TEXT_SET(message, key);
	TEXT_APPEND(message, ": %lld of its %lld tested ports did badly", count, of);
	return json_pack("{s:o, s:o, s:I, s:o, s:o, s:o, s:s}", "switch", json_text(name), "id",
			 json_text(id), "count", count, "hostlist", hostlist_of(group), "ports",
			 keys_of(json_object_get(group, "ports")), "message", json_text(message),
			 "action",
			 id[0] ? "Check the switch and its uplinks before the cables."
			       : "Check this rail's switches and their uplinks before the cables.");
}

static int by_number(const void *a, const void *b)
{
	double left = json_number_value(*(json_t *const *)a);
	double right = json_number_value(*(json_t *const *)b);

	return (left > right) - (left < right);
}

static json_t *rail_to_json(const char *key, json_t *group)
{
	json_t *gbps = json_sorted(json_incref(json_member(group, "gbps", json_array)), by_number);
	json_t *rail = json_pack("{s:s, s:I, s:I, s:I, s:O?, s:O?}", "rail", key, "passed",
				 (json_int_t)json_get_int(group, "passed", 0), "did_badly",
				 (json_int_t)json_get_int(group, "did_badly", 0), "not_tested",
				 (json_int_t)json_get_int(group, "not_tested", 0), "least_gbps",
				 json_array_get(gbps, 0), "median_gbps",
				 json_array_get(gbps, json_array_size(gbps) / 2));

	rail = json_unless_failed(rail, gbps ? 0 : -1);
	json_decref(gbps);
	return rail;
}

static int by_rail(const void *a, const void *b)
{
	return text_compare_natural(json_get_text(*(json_t *const *)a, "rail"),
				    json_get_text(*(json_t *const *)b, "rail"));
}

/* Takes the groups, and lists those that have the member `needed`, or all if that is NULL. */
static json_t *list_groups(json_t *groups, const char *needed,
			   json_t *(*to_json)(const char *key, json_t *group))
{
	json_t *list = json_array(), *group;
	const char *key;
	int rc = groups ? 0 : -1;

	json_object_foreach (groups, key, group)
		if (!needed || json_object_get(group, needed))
			rc |= json_array_append_new(list, to_json(key, group));
	json_decref(groups);
	return json_unless_failed(list, rc);
}

static json_t *explain_doubt(const struct fleet_probe *probe, const struct groups *groups)
{
	size_t untested = groups->counts[PROBE_NOT_TESTED];
	char reason[256] = "";

	if (probe->timed_out)
		TEXT_SET(reason, "the probe ran out of time before its last round; raise --limit");
	if (groups->absent_nodes)
		TEXT_APPEND(reason, "%s%zu of %zu nodes took no part", reason[0] ? "; " : "",
			    groups->absent_nodes, probe->targets->count);
	if (untested)
		TEXT_APPEND(reason, "%s%zu of %zu ports %s not tested", reason[0] ? "; " : "",
			    untested, groups->port_count, untested == 1 ? "was" : "were");
	return json_text(reason);
}

json_t *fleet_probe_summary(const struct fleet_probe *probe)
{
	struct groups groups = {json_object(), json_object(), json_object(), json_object()};
	json_t *counts = json_object(), *summary;

	for (size_t node = 0; node < probe->targets->count; node++) {
		add_node(&groups, probe->targets->items[node].name, &probe->nodes[node]);
		add_untested_ports(&groups, probe->targets->items[node].name, &probe->nodes[node]);
	}
	for (size_t result = 0; result < PROBE_NO_PATH; result++)
		counts = json_with(counts, probe_result_names[result],
				   json_integer((json_int_t)groups.counts[result]));
	/* clang-format off */
	summary = json_pack("{s:s, s:o, s:I, s:o, s:o, s:o, s:o, s:o}",
		"verdict", verdict_names[fleet_probe_verdict(probe)],
		"reason", explain_doubt(probe, &groups),
		"rounds", (json_int_t)probe_plan_rounds(probe->plan),
		"counts", counts,
		"switches", list_groups(groups.switches, "count", switch_to_json),
		"not_tested", list_groups(groups.not_tested, NULL, reason_to_json),
		"not_recorded", list_groups(groups.not_recorded, NULL, reason_to_json),
		"rails", json_sorted(list_groups(groups.rails, NULL, rail_to_json), by_rail));
	/* clang-format on */
	return json_unless_failed(summary, groups.rc);
}
