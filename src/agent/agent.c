/*
 * Creates the agent's modules, connects them, and destroys them. A module calls only those that it
 * was given, which were created before it. The few calls in the other direction go through the
 * callbacks here.
 */
#include "agent/agent.h"

#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "agent/history/history.h"
#include "agent/part_api.h"
#include "agent/routes_control.h"
#include "agent/routes_read.h"
#include "agent/routes_spec.h"
#include "agent/timer.h"
#include "base/log.h"
#include "reader/node.h"

/* Adding a part is one entry. */
static const struct part_type *const part_types[] = {
	&alarms_part,	&pushgateway_part, &watches_part, &probes_part,
	&enforcer_part, &checks_part,	   &spank_part,	  NULL,
};

enum { SIGNALS = 3 };

/* In the order of their creation. */
struct modules {
	const struct config_flags *flags;
	struct config config;
	struct event_base *loop;
	struct event *signals[SIGNALS];
	struct notify *notify;
	struct offload *offload;
	struct parts *parts;
	struct node *node;
	struct recorder *recorder;
	struct far_ends *far_ends;
	struct history *history;
	struct judging *judging;
	struct reads *reads;
	struct api *api;
	struct maintenance *maintenance;
	struct specs *specs;
	struct spec_updates *updates;
	struct pull *pull; /* NULL without spec_url */
	struct sweeps *sweeps;
	struct reload *reload;
	struct status status;
	struct bodies *bodies;
	struct read_routes read_routes;
	struct spec_routes spec_routes;
	struct control_routes control_routes;
	struct agent for_parts;
};

static void on_signal(int number, short what, void *arg)
{
	struct modules *m = arg;

	if (number != SIGHUP) {
		event_base_loopbreak(m->loop);
		return;
	}
	log_info("reading the spec again; a change to the config file needs a restart");
	reload_config(m->reload);
	spec_updates_reload(m->updates);
	if (m->pull)
		pull_now(m->pull);
	node_request(m->node, SWEEP_ALL);
}

static void on_event(void *parts, const json_t *event)
{
	parts_event(parts, event);
}

static void on_judged(void *arg, const struct judgement *judgement)
{
	struct modules *m = arg;

	parts_judged(m->parts, judgement);
	spec_updates_judged(m->updates);
}

static void on_tick(void *arg)
{
	struct modules *m = arg;

	spec_updates_poll(m->updates);
}

static void start_serving(void *arg, bool stored)
{
	struct modules *m = arg;

	notify_send(m->notify, "READY=1");
	api_open(m->api);
	malloc_trim(0); /* frees what the kernel log's backlog and the journal's check used */
}

/* The first judgement is stored before it is served, unless the disk is slow. */
static void on_ready(void *arg)
{
	struct modules *m = arg;

	committer_await(recorder_committer(m->recorder), SECOND, start_serving, m);
}

static int create_loop(struct modules *m, struct error *err)
{
	static const int signals[SIGNALS] = {SIGTERM, SIGINT, SIGHUP};

	if (!(m->loop = event_base_new()))
		return error_errno(err, "cannot make the event loop");
	for (int i = 0; i < SIGNALS; i++) {
		/* libevent restores this at shutdown, so a second SIGTERM is harmless. */
		signal(signals[i], SIG_IGN);
		m->signals[i] = evsignal_new(m->loop, signals[i], on_signal, m);
		if (!m->signals[i] || evsignal_add(m->signals[i], NULL) < 0)
			return error_errno(err, "cannot handle signals");
	}
	return 0;
}

/* An agent of version 0.1.0 does not hold agent.lock, so only its socket shows that it runs. */
static int check_alone(const char *socket, struct error *err)
{
	if (!http_unix_is_served(socket))
		return 0;
	return error_set(err, "another agent answers on %s; stop it, or use --socket", socket);
}

static struct node *create_node(const struct config *config, struct error *err)
{
	return node_create(&(struct node_options){.root = config->root,
						  .deadline = config->read_timeout,
						  .keep_open = true,
						  .helpers_beside = config->socket,
						  .assume_live = config->assume_live},
			   err);
}

static int create_judging(struct modules *m, struct error *err)
{
	const struct config *config = &m->config;

	if (!(m->node = create_node(config, err)) ||
	    !(m->recorder = recorder_create(m->loop, config->state_dir, &config->journal, on_event,
					    m->parts, err)) ||
	    !(m->far_ends = far_ends_create(m->recorder, err)) ||
	    !(m->history = history_create(m->recorder, err)))
		return -1;
	m->judging = judging_create(&(struct judging_deps){config->state_dir, m->node, m->recorder,
							   m->far_ends, m->notify, on_judged, m,
							   m->history},
				    err);
	return m->judging ? 0 : -1;
}

static int create_specs(struct modules *m, struct error *err)
{
	const struct config *config = &m->config;
	struct spec_paths paths = {config->root, config->spec, config->state_dir};

	m->specs = specs_create(&(struct specs_deps){paths, m->node, m->recorder, m->judging}, err);
	if (!m->specs ||
	    !(m->updates = spec_updates_create(m->loop, &paths, m->specs, m->node, err)))
		return -1;
	if (!config->spec_url)
		return 0;
	m->pull = pull_create(&(struct pull_deps){m->loop, config->spec_url,
						  config->intervals[EVERY_CONFIG], m->offload,
						  m->specs, m->updates},
			      err);
	return m->pull ? 0 : -1;
}

/* The modules that give the judge its input, and the check of the config file. */
static int create_inputs(struct modules *m, struct error *err)
{
	struct sweeps_deps sweeps = {
		.loop = m->loop,
		.config = &m->config,
		.node = m->node,
		.judging = m->judging,
		.far_ends = m->far_ends,
		.ready = on_ready,
		.tick = on_tick,
		.arg = m,
	};
	struct reload_deps reload = {m->loop, &m->config, m->flags, part_types, m->recorder};

	if (!(m->maintenance = maintenance_create(m->loop, m->recorder, m->judging, err)) ||
	    create_specs(m, err) < 0 || !(m->sweeps = sweeps_create(&sweeps, err)) ||
	    !(m->reload = reload_create(&reload, err)))
		return -1;
	return 0;
}

static int add_routes(struct modules *m, int64_t started_at, struct error *err)
{
	m->status = (struct status){
		.started_at = started_at,
		.node = m->node,
		.recorder = m->recorder,
		.judging = m->judging,
		.api = m->api,
		.maintenance = m->maintenance,
		.specs = m->specs,
		.updates = m->updates,
		.pull = m->pull,
		.sweeps = m->sweeps,
		.reload = m->reload,
		.parts = m->parts,
	};
	if (!(m->bodies = bodies_create(m->node, m->judging, m->specs, &m->status, err)))
		return -1;
	m->read_routes =
		(struct read_routes){m->node, m->recorder, m->bodies, &m->status, m->history};
	m->spec_routes =
		(struct spec_routes){m->node, m->recorder, m->judging, m->specs, m->updates};
	m->control_routes = (struct control_routes){m->recorder, m->judging, m->maintenance,
						    m->parts, &m->status};
	if (read_routes_add(&m->read_routes, m->api, err) < 0 ||
	    spec_routes_add(&m->spec_routes, m->api, err) < 0 ||
	    control_routes_add(&m->control_routes, m->api, err) < 0)
		return -1;
	return api_add_index(m->api, err);
}

static int start_parts(struct modules *m, struct error *err)
{
	m->for_parts = (struct agent){m->loop,	   m->config.socket, m->offload,     m->node,
				      m->recorder, m->judging,	     m->maintenance, m->api,
				      m->bodies,   m->parts,	     m->specs,	     &m->config};
	return parts_start(m->parts, &m->for_parts, m->config.tree, err);
}

static int create_modules(struct modules *m, struct error *err)
{
	int64_t started_at = clock_wall();

	if (preflight_load(&m->config, m->flags, part_types, err) < 0 ||
	    check_alone(m->config.socket, err) < 0 || create_loop(m, err) < 0 ||
	    !(m->notify = notify_create(m->loop, err)) ||
	    !(m->offload = offload_create(m->loop, err)) ||
	    !(m->parts = parts_create(part_types, err)) ||
	    /* Early, so that damage to the journal is stored even if the start then fails. */
	    create_judging(m, err) < 0 ||
	    !(m->reads = reads_create(m->loop, m->offload, m->recorder, err)) ||
	    !(m->api = api_create(m->loop, &m->config, m->reads, recorder_committer(m->recorder),
				  err)) ||
	    create_inputs(m, err) < 0 || add_routes(m, started_at, err) < 0 ||
	    start_parts(m, err) < 0)
		return -1;
	yaml_log_warnings(m->config.tree);
	return 0;
}

/* The stuck thread may use any part, so none is destroyed. They recover as after a crash. */
static void exit_with_stuck_thread(struct modules *m)
{
	log_warning("a thread is stuck, probably on a hung file system; stopping without it");
	recorder_stop(m->recorder);
	api_destroy(m->api); /* which removes the socket */
	_exit(0);
}

static void destroy_modules(struct modules *m)
{
	parts_stopping(m->parts);
	if (offload_stop(m->offload) < 0)
		exit_with_stuck_thread(m);
	recorder_stop(m->recorder); /* first, since the requests that wait may use any module */
	spec_updates_destroy(m->updates); /* early, since it answers the pushes that wait */
	parts_stop(m->parts);
	bodies_destroy(m->bodies);
	reload_destroy(m->reload);
	sweeps_destroy(m->sweeps);
	pull_destroy(m->pull);
	node_destroy(m->node); /* before the spec, which the node's scope points to */
	specs_destroy(m->specs);
	maintenance_destroy(m->maintenance);
	api_destroy(m->api);
	reads_destroy(m->reads);
	judging_destroy(m->judging);
	history_destroy(m->history);
	far_ends_destroy(m->far_ends);
	recorder_destroy(m->recorder);
	parts_destroy(m->parts);
	offload_destroy(m->offload);
	notify_destroy(m->notify);
	for (int i = 0; i < SIGNALS; i++)
		timer_free(m->signals[i]);
	if (m->loop)
		event_base_free(m->loop);
	config_free(&m->config);
}

static int run_loop(struct modules *m, struct error *err)
{
	if (event_base_dispatch(m->loop) < 0)
		return error_errno(err, "the event loop failed");
	notify_send(m->notify, "STOPPING=1");
	history_stop(m->history, node_snapshot(m->node));
	return 0;
}

int agent_run(const struct config_flags *flags, struct error *err)
{
	struct modules modules = {.flags = flags};
	int rc = create_modules(&modules, err) < 0 ? -1 : run_loop(&modules, err);

	destroy_modules(&modules);
	return rc;
}

int agent_check_config(struct config *config, const struct config_flags *flags, struct error *err)
{
	return preflight_check(config, flags, part_types, err);
}
