#include "agent/probes/requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "model/finding.h"
#include "probe/node.h"

#define SESSION_TIMEOUT (5 * MINUTE)
/* Longer than a round, in which a node may only wait for its partners. */
#define SESSION_IDLE MINUTE

static const char *const *const keys_of[] = {
	[ROUTE_NODE] = TEXTS("force", "timeout"),
	[ROUTE_OPEN] = TEXTS("session", "ports", "force", "timeout", "idle"),
	[ROUTE_CONNECT] = TEXTS("session", "ports"),
	[ROUTE_RUN] = TEXTS("session", "ports"),
	[ROUTE_CHECK] = TEXTS("session", "ports"),
	[ROUTE_CONCLUDE] = TEXTS("session", "ports"),
	[ROUTE_CLOSE] = TEXTS("session"),
};

/* A mistyped "ports" would otherwise open every port. */
static int check_keys(json_t *body, const char *const *keys, struct error *err)
{
	const char *key;
	json_t *value;

	if (!json_is_object(body))
		return error_set(err, "expected a JSON object");
	json_object_foreach (body, key, value)
		if (name_index(keys, key) < 0)
			return error_set(err, "unknown key '%.80s'%s", key,
					 text_suggest(key, keys, "").text);
	return 0;
}

static int read_session(struct probe_request *request, const json_t *body, struct error *err)
{
	const char *name = json_get_text(body, "session");
	size_t len =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-");
	bool optional = request->route == ROUTE_NODE || request->route == ROUTE_CONCLUDE;

	if (optional && !json_object_get(body, "session"))
		return 0;
	if (!len || name[len] || !TEXT_SET(request->session, name))
		return error_set(err, "session: expected 1 to %d letters, digits or any of ._-",
				 SESSION_NAME_SIZE - 1);
	return 0;
}

static int read_duration(const json_t *body, const char *key, int64_t *ms, struct error *err)
{
	const char *text = json_get_text(body, key);

	if (!json_object_get(body, key))
		return 0;
	if (units_duration(text, ms, NULL) < 0 || *ms < PROBE_SHORTEST || *ms > PROBE_LONGEST)
		return error_set(err, "%s: expected a string from \"1s\" to \"1h\", saw '%.80s'",
				 key, text);
	return 0;
}

static int read_port(struct probe_request *request, const json_t *item, struct error *err)
{
	struct request_port *port = &request->ports[request->count];

	if (!TEXT_SET(port->name, json_get_text(item, "port")) || !port->name[0])
		return error_set(err, "expected an object with a port such as mlx5_0:1");
	text_clean(port->name);
	for (size_t i = 0; i < request->count; i++)
		if (text_equal(request->ports[i].name, port->name))
			return error_set(err, "%s is listed twice", port->name);
	if (request->route == ROUTE_CONCLUDE)
		return probe_conclusion_from_json(&request->conclusions[request->count], item, err);
	if (request->route == ROUTE_CONNECT &&
	    probe_endpoint_from_json(&port->partner, json_object_get(item, "partner"), err) < 0)
		return error_prefix(err, "partner");
	return 0;
}

static int read_ports(struct probe_request *request, const json_t *list, struct error *err)
{
	enum probe_route route = request->route;

	request->all_ports = !list;
	if (!list && (route == ROUTE_NODE || route == ROUTE_OPEN || route == ROUTE_CLOSE))
		return 0;
	if (!json_is_array(list) || json_array_size(list) > PROBE_MOST_PORTS)
		return error_set(err, "ports: expected a list of at most %d", PROBE_MOST_PORTS);
	for (; request->count < json_array_size(list); request->count++)
		if (read_port(request, json_array_get(list, request->count), err) < 0)
			return error_prefix(err, "ports[%zu]", request->count);
	return 0;
}

static int read_body(struct probe_request *request, json_t *body, struct error *err)
{
	const json_t *force = json_object_get(body, "force");

	request->timeout = request->route == ROUTE_NODE ? PROBE_DEFAULT_TIMEOUT : SESSION_TIMEOUT;
	request->idle = SESSION_IDLE;
	request->force = json_is_true(force);
	if (check_keys(body, keys_of[request->route], err) < 0 ||
	    read_session(request, body, err) < 0 ||
	    read_duration(body, "timeout", &request->timeout, err) < 0 ||
	    read_duration(body, "idle", &request->idle, err) < 0)
		return -1;
	if (force && !json_is_boolean(force))
		return error_set(err, "force: expected true or false");
	return read_ports(request, json_object_get(body, "ports"), err);
}

struct probe_request *probe_request_parse(enum probe_route route, const char *text, size_t len,
					  struct error *err)
{
	struct probe_request *request = calloc(1, sizeof *request);
	json_t *body;
	int rc;

	if (!request) {
		error_no_memory(err);
		return NULL;
	}
	request->route = route;
	body = len ? json_parse(text, len, err) : json_object();
	rc = body ? read_body(request, body, err) : -1;
	json_decref(body);
	if (rc == 0)
		return request;
	free(request);
	errno = EINVAL;
	return NULL;
}
