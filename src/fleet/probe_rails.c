/*
 * An agent calls a port's rail by the port's name. That pairs nothing if devices are named apart on
 * each node, as by their GUIDs. So nodes that share no name with any other are matched with each
 * other by position. Others never are: one missing adapter would shift the rest to the wrong rails.
 */
#include "base/text.h"
#include "fleet/probe_private.h"

static int count_rails(const struct probed_node *node, json_t *counts)
{
	int rc = 0;

	for (size_t i = 0; i < node->port_count; i++) {
		const char *rail = node->ports[i].port.rail;

		rc |= json_object_set_new_nocheck(counts, rail,
						  json_integer(json_get_int(counts, rail, 0) + 1));
	}
	return rc;
}

static bool is_named_apart(const struct probed_node *node, const json_t *counts)
{
	for (size_t i = 0; i < node->port_count; i++)
		if (json_get_int(counts, node->ports[i].port.rail, 0) > 1)
			return false;
	return node->port_count > 0;
}

int probe_match_rails(struct fleet_probe *probe, struct error *err)
{
	struct probed_node *end = probe->nodes + probe->targets->count;
	json_t *counts = json_object();
	size_t apart = 0;
	int rc = 0;

	for (const struct probed_node *node = probe->nodes; node < end; node++)
		rc |= count_rails(node, counts);
	for (const struct probed_node *node = probe->nodes; node < end; node++)
		apart += is_named_apart(node, counts);
	for (struct probed_node *node = probe->nodes; apart > 1 && node < end; node++) {
		if (!is_named_apart(node, counts))
			continue;
		for (size_t i = 0; i < node->port_count; i++)
			TEXT_FORMAT(node->ports[i].port.rail, "#%zu", i + 1);
	}
	json_decref(counts);
	return rc ? error_no_memory(err) : 0;
}
