/*
 * There is at most one session, and it has the turn from its `open` until its helpers have ended.
 *
 *   NONE -> OPENING -> WAITING <-> WORKING
 *                         '-> CLOSING -> NONE
 *
 * OPENING, WORKING and CLOSING run on a worker, which owns the session meanwhile. Everything that
 * ends a session stops the turn: a `close`, a job, the session's timeout, and a coordinator that
 * has been silent for its `idle` time. A step that is under way then returns at once, and the
 * session closes. Only a `conclude` raises findings, so one that ends early leaves none.
 */
#include "agent/probes/sessions.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/config.h"
#include "agent/timer.h"
#include "base/text.h"
#include "base/units.h"
#include "model/probe_json.h"

#define CLOSED "its coordinator closed it"

enum stage { NONE, OPENING, WAITING, WORKING, CLOSING };

struct sessions {
	struct agent *agent;
	struct turn *turn;
	struct results *results;
	struct event *timer;

	enum stage stage;
	char name[SESSION_NAME_SIZE]; /* of this session, or of the last */
	struct error why_ended;
	struct strlist wanted; /* the ports to open, unless `all_ports` */
	bool all_ports;
	int64_t timeout, idle, end;
	struct http_request *asked, *closer; /* they wait for their answers, if not NULL */

	const char *root;
	struct probe_setup *setup;
	struct probe_session *session;
	enum probe_route step;
	struct probe_call calls[PROBE_MOST_PORTS];
	size_t call_count;
};

static void close_work(void *arg, const atomic_bool *stopping)
{
	struct sessions *sessions = arg;

	probe_session_close(sessions->session);
	sessions->session = NULL;
}

static void on_closed(void *arg)
{
	struct sessions *sessions = arg;

	free(sessions->setup);
	sessions->setup = NULL;
	strlist_free(&sessions->wanted);
	sessions->stage = NONE;
	turn_end(sessions->turn);
	if (sessions->closer)
		http_reply_json(sessions->closer, 200, json_pack("{s:b}", "closed", true));
	sessions->closer = NULL;
}

/* The turn has been stopped, and no worker runs. */
static void begin_closing(struct sessions *sessions)
{
	const char *why = turn_why_stopped(sessions->turn);

	sessions->stage = CLOSING;
	error_set(&sessions->why_ended, "%s", why);
	event_del(sessions->timer);
	if (!text_equal(why, CLOSED))
		results_stopped(sessions->results, turn_holder(sessions->turn), why);
	if (agent_offload(sessions->agent, close_work, on_closed, sessions, NULL) == 0)
		return;
	/* The agent is stopping, or has no thread to spare. This waits a second at most. */
	close_work(sessions, NULL);
	on_closed(sessions);
}

static void on_stopped(void *arg)
{
	struct sessions *sessions = arg;

	if (sessions->stage == WAITING)
		begin_closing(sessions);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct sessions *sessions = arg;
	struct error why;

	if (clock_mono() < sessions->end - SECOND / 10)
		error_set(&why, "its coordinator was silent for %s",
			  units_format_duration(sessions->idle).text);
	else
		error_set(&why, "it ran out of its %s",
			  units_format_duration(sessions->timeout).text);
	turn_stop(sessions->turn, why.text);
}

static json_t *opened_port(const struct sessions *sessions, size_t index)
{
	const struct probe_endpoint *endpoint = probe_session_endpoint(sessions->session, index);
	json_t *port = probe_port_to_json(&sessions->setup->ports[index]);

	port = json_with(port, "optional", json_boolean(sessions->setup->devices[index].optional));
	return json_with(port, "endpoint",
			 endpoint ? probe_endpoint_to_json(endpoint) : json_null());
}

static bool is_wanted(const struct sessions *sessions, size_t index)
{
	return sessions->all_ports ||
	       strlist_has(&sessions->wanted, sessions->setup->ports[index].name);
}

static json_t *opened_ports(const struct sessions *sessions)
{
	json_t *ports = json_array();
	int rc = 0;

	for (size_t i = 0; i < sessions->setup->count; i++)
		if (is_wanted(sessions, i))
			rc |= json_array_append_new(ports, opened_port(sessions, i));
	return json_unless_failed(ports, rc);
}

static json_t *called_ports(const struct sessions *sessions)
{
	json_t *ports = json_array();
	int rc = 0;

	for (size_t i = 0; i < sessions->call_count; i++) {
		const struct probe_call *call = &sessions->calls[i];
		const struct probe_port *port = &sessions->setup->ports[call->port];
		json_t *item =
			json_pack("{s:o, s:o, s:o}", "port", json_text(port->name), "problem",
				  json_text(call->problem), "skipped", json_text(port->skipped));

		if (sessions->step == ROUTE_RUN)
			item = json_with(item, "path", probe_path_to_json(&call->path));
		rc |= json_array_append_new(ports, item);
	}
	return json_unless_failed(ports, rc);
}

static void step_work(void *arg, const atomic_bool *agent_stopping)
{
	struct sessions *sessions = arg;
	const atomic_bool *stopping = turn_stopping(sessions->turn);
	size_t count = sessions->call_count;

	if (sessions->step == ROUTE_OPEN)
		sessions->session = probe_session_open(sessions->setup, sessions->root,
						       sessions->timeout, stopping);
	else if (sessions->step == ROUTE_CONNECT)
		probe_session_connect(sessions->session, sessions->calls, count, stopping);
	else if (sessions->step == ROUTE_RUN)
		probe_session_run(sessions->session, sessions->calls, count, stopping);
	else
		probe_session_check(sessions->session, sessions->calls, count, stopping);
}

static void on_step_done(void *arg)
{
	struct sessions *sessions = arg;
	struct http_request *http = sessions->asked;

	sessions->asked = NULL;
	if (!sessions->session)
		turn_stop(sessions->turn, "out of memory");
	if (turn_why_stopped(sessions->turn)) {
		http_reply_error(http, 409, "the probe was stopped: %s",
				 turn_why_stopped(sessions->turn));
		begin_closing(sessions);
		return;
	}

	int64_t left = clock_left(sessions->end);

	sessions->stage = WAITING;
	timer_start(sessions->timer, MIN(sessions->idle, left));
	http_reply_json(http, 200,
			json_pack("{s:o}", "ports",
				  sessions->step == ROUTE_OPEN ? opened_ports(sessions)
							       : called_ports(sessions)));
}

static void start_step(struct sessions *sessions)
{
	struct error err;

	if (agent_offload(sessions->agent, step_work, on_step_done, sessions, &err) == 0)
		return;
	turn_stop(sessions->turn, err.text);
	on_step_done(sessions);
}

static void on_ready(void *arg, struct probe_setup *setup)
{
	struct sessions *sessions = arg;

	sessions->setup = setup;
	if (!setup) {
		on_step_done(sessions);
		return;
	}
	for (size_t i = 0; i < setup->count; i++)
		if (!is_wanted(sessions, i))
			TEXT_SET(setup->ports[i].skipped, "it was not opened");
	sessions->end = clock_mono() + sessions->timeout;
	start_step(sessions);
}

void sessions_open(struct sessions *sessions, struct http_request *http,
		   const struct probe_request *request)
{
	struct turn_request turn = {"", request->force, on_ready, on_stopped, sessions};
	struct error err;

	TEXT_SET(turn.by, http_peer(http)->address);
	if (turn_begin(sessions->turn, &turn, &err) < 0) {
		http_reply_error(http, 409, "%s", err.text);
		return;
	}
	TEXT_SET(sessions->name, request->session);
	sessions->stage = OPENING;
	sessions->step = ROUTE_OPEN;
	sessions->asked = http;
	sessions->all_ports = request->all_ports;
	sessions->timeout = request->timeout;
	sessions->idle = request->idle;
	for (size_t i = 0; i < request->count; i++)
		if (strlist_add(&sessions->wanted, request->ports[i].name) < 0)
			turn_stop(sessions->turn, "out of memory");
}

int sessions_check_waiting(const struct sessions *sessions, const char *name, struct error *err)
{
	if (!text_equal(name, sessions->name))
		return error_set(err, "no probe has the session %s; has the agent restarted?",
				 name);
	if (sessions->stage == NONE || sessions->stage == CLOSING)
		return error_set(err, "the probe was stopped: %s", sessions->why_ended.text);
	if (sessions->stage != WAITING)
		return error_set(err, "the last step of the session %s has not ended", name);
	return 0;
}

static int make_calls(struct sessions *sessions, const struct probe_request *request,
		      struct error *err)
{
	const struct probe_setup *setup = sessions->setup;

	for (size_t i = 0; i < request->count; i++) {
		size_t port = 0;

		while (port < setup->count &&
		       !text_equal(setup->ports[port].name, request->ports[i].name))
			port++;
		if (port == setup->count)
			return error_set(err, "the session has no port %s", request->ports[i].name);
		sessions->calls[i] = (struct probe_call){port, request->ports[i].partner};
	}
	sessions->call_count = request->count;
	return 0;
}

void sessions_step(struct sessions *sessions, struct http_request *http,
		   const struct probe_request *request)
{
	struct error err;

	if (sessions_check_waiting(sessions, request->session, &err) < 0) {
		http_reply_error(http, 409, "%s", err.text);
	} else if (make_calls(sessions, request, &err) < 0) {
		http_reply_error(http, 400, "%s", err.text);
	} else {
		event_del(sessions->timer);
		sessions->stage = WORKING;
		sessions->step = request->route;
		sessions->asked = http;
		start_step(sessions);
	}
}

void sessions_close(struct sessions *sessions, struct http_request *http, const char *name)
{
	if (sessions->stage == NONE || sessions->closer || !text_equal(name, sessions->name)) {
		http_reply_json(http, 200, json_pack("{s:b}", "closed", false));
		return;
	}
	sessions->closer = http;
	turn_stop(sessions->turn, CLOSED);
}

struct sessions *sessions_create(struct agent *agent, struct turn *turn, struct results *results,
				 struct error *err)
{
	struct sessions *sessions = calloc(1, sizeof *sessions);

	if (!sessions ||
	    timer_new(&sessions->timer, agent_loop(agent), on_timer, sessions, err) < 0) {
		free(sessions);
		error_no_memory(err);
		return NULL;
	}
	sessions->agent = agent;
	sessions->turn = turn;
	sessions->results = results;
	sessions->root = agent_config(agent)->root;
	return sessions;
}

void sessions_destroy(struct sessions *sessions)
{
	if (!sessions)
		return;
	timer_free(sessions->timer);
	strlist_free(&sessions->wanted);
	free(sessions);
}
