#include "fleet/probe_answers.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "model/probe_json.h"
#include "probe/endpoint.h"
#include "probe/setup.h"

enum { LONGEST_ENDPOINT = 2048 };

/*
 * An agent refuses a whole request for one bad endpoint, so passing one on would cost a sound node
 * its test. It is kept as it came, since a newer agent may have added to it.
 */
static int read_endpoint(struct probed_port *port, const json_t *json, struct error *err)
{
	struct probe_endpoint parsed;
	struct buf text = {0};

	if (probe_endpoint_from_json(&parsed, json, err) < 0)
		return error_prefix(err, "endpoint");
	buf_json(&text, json);
	port->endpoint = text.data;
	if (text.failed)
		return error_no_memory(err);
	if (text.len > LONGEST_ENDPOINT)
		return error_set(err, "endpoint: expected at most %d bytes", LONGEST_ENDPOINT);
	return 0;
}

static int add_port(struct probed_node *node, const json_t *json, struct error *err)
{
	struct probed_port *port = ARRAY_PUSH(node->ports, node->port_count);

	if (!port)
		return error_no_memory(err);
	if (probe_port_from_json(&port->port, json, err) < 0)
		return -1;
	for (const struct probed_port *other = node->ports; other < port; other++)
		if (text_equal(other->port.name, port->port.name))
			return error_set(err, "%s is listed twice", port->port.name);
	if (!port->port.skipped[0])
		return read_endpoint(port, json_object_get(json, "endpoint"), err);
	port->optional = json_is_true(json_object_get(json, "optional"));
	return 0;
}

int probed_node_read(struct probed_node *node, const json_t *ports, struct error *err)
{
	if (!json_is_array(ports) || json_array_size(ports) > PROBE_MOST_PORTS)
		return error_set(err, "ports: expected a list of at most %d", PROBE_MOST_PORTS);
	for (size_t i = 0; i < json_array_size(ports); i++)
		if (add_port(node, json_array_get(ports, i), err) < 0) {
			probed_node_free(node);
			return -1;
		}
	return 0;
}

void probed_node_free(struct probed_node *node)
{
	for (size_t i = 0; i < node->port_count; i++)
		free(node->ports[i].endpoint);
	free(node->ports);
	node->ports = NULL;
	node->port_count = 0;
	findings_free(&node->findings);
}

/* To take a missing member for "no problem" could blame the partner of a port that has died. */
static int read_reason(const json_t *item, const char *key, char *reason, struct error *err)
{
	const json_t *member = json_object_get(item, key);

	if (!json_is_null(member) && !json_is_string(member))
		return error_set(err, "%s: expected a string or null", key);
	text_copy(reason, PROBE_REASON_SIZE, json_get_text(item, key));
	text_clean(reason);
	return 0;
}

int step_answer_read(struct step_answer *answer, const json_t *item, const char *port,
		     bool has_path, struct error *err)
{
	*answer = (struct step_answer){0};
	if (!text_equal(json_get_text(item, "port"), port))
		return error_set(err, "ports: expected those that were asked for, in their order");
	if (read_reason(item, "problem", answer->problem, err) < 0 ||
	    read_reason(item, "skipped", answer->skipped, err) < 0)
		return -1;
	if (has_path && probe_path_from_json(&answer->path, json_object_get(item, "path"), err) < 0)
		return error_prefix(err, "path");
	return 0;
}
