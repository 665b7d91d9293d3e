#include "agent/probes/routes.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "model/topology.h"
#include "spec/spec.h"

static const char *const paths[] = {
	[ROUTE_NODE] = "/v1/probe",
	[ROUTE_OPEN] = "/v1/probe/open",
	[ROUTE_CONNECT] = "/v1/probe/connect",
	[ROUTE_RUN] = "/v1/probe/run",
	[ROUTE_CHECK] = "/v1/probe/check",
	[ROUTE_CONCLUDE] = "/v1/probe/conclude",
	[ROUTE_CLOSE] = "/v1/probe/close",
	NULL,
};

static void on_probed(void *http, const struct probe_report *report, const char *why)
{
	struct buf body = {0};

	if (!report) {
		http_reply_error(http, 409, "the probe was stopped: %s", why);
		return;
	}
	probe_report_json(&body, report, clock_wall());
	http_reply(http, 200, HTTP_JSON, &body);
}

static void probe(struct probe_routes *routes, struct http_request *http,
		  const struct probe_request *request)
{
	struct local_order order = {http_peer(http)->address, request->force, request->timeout,
				    on_probed, http};
	struct error err;

	if (local_start(routes->local, &order, &err) < 0)
		http_reply_error(http, 409, "%s", err.text);
}

static bool is_judged(const struct agent *agent, const char *name)
{
	const struct snapshot *snapshot = agent_snapshot(agent);
	const struct device *device;
	const struct port *port = snapshot_port(snapshot, name, &device);

	return port && spec_covers(agent_spec(agent), snapshot, device, port);
}

/* `ripstop probe` may have been given another spec, under which more ports are judged. */
static void keep_judged_ports(const struct probe_routes *routes, struct probe_request *request,
			      json_t *ignored)
{
	for (size_t i = 0; i < request->count;) {
		const char *name = request->conclusions[i].port;

		if (is_judged(routes->agent, name)) {
			i++;
			continue;
		}
		json_array_append_new(ignored, json_text(name));
		ARRAY_REMOVE(request->conclusions, request->count, i);
	}
}

static void conclude(struct probe_routes *routes, struct http_request *http,
		     struct probe_request *request)
{
	json_t *ignored;
	struct error err;

	if (request->session[0] &&
	    sessions_check_waiting(routes->sessions, request->session, &err) < 0) {
		http_reply_error(http, 409, "%s", err.text);
		return;
	}
	ignored = json_array();
	keep_judged_ports(routes, request, ignored);
	if (results_conclude(routes->results, http_peer(http)->address, request->conclusions,
			     request->count, &err) < 0)
		http_reply_error(http, errno == ENOSPC ? 409 : 500, "%s", err.text);
	else
		agent_reply_stored(routes->agent, http,
				   json_pack("{s:s, s:O, s:b}", "verdict",
					     verdict_names[agent_judgement(routes->agent)->verdict],
					     "ignored", ignored, "stored", false));
	json_decref(ignored);
}

static void on_request(struct http_request *http, void *arg)
{
	enum probe_route route = (enum probe_route)name_index(paths, http_path(http));
	struct probe_routes *routes = arg;
	size_t len;
	const char *text = http_body(http, &len);
	struct error err;
	struct probe_request *request = probe_request_parse(route, text, len, &err);

	if (!request)
		http_reply_error(http, errno == ENOMEM ? 500 : 400, "%s", err.text);
	else if (route == ROUTE_NODE)
		probe(routes, http, request);
	else if (route == ROUTE_OPEN)
		sessions_open(routes->sessions, http, request);
	else if (route == ROUTE_CONCLUDE)
		conclude(routes, http, request);
	else if (route == ROUTE_CLOSE)
		sessions_close(routes->sessions, http, request->session);
	else
		sessions_step(routes->sessions, http, request);
	free(request);
}

int probe_routes_serve(struct probe_routes *routes, struct error *err)
{
	for (const char *const *path = paths; *path; path++)
		if (agent_route(routes->agent, "POST", *path, on_request, routes, err) < 0)
			return -1;
	return 0;
}
