/* The agent's life: what is made in which order, the signals, and the end. */
#include "agent/agent.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "agent/api.h"
#include "agent/far_ends.h"
#include "agent/judging.h"
#include "agent/maintenance.h"
#include "agent/notify.h"
#include "agent/offload.h"
#include "agent/pull.h"
#include "agent/recorder.h"
#include "agent/rights.h"
#include "agent/specs.h"
#include "agent/sweeps.h"
#include "base/file.h"
#include "base/log.h"
#include "base/root.h"
#include "reader/node.h"

static void on_signal(int number, short what, void *arg)
{
	struct agent *agent = arg;

	if (number != SIGHUP) {
		event_base_loopbreak(agent->loop);
		return;
	}
	log_info("reading the spec again; a change to the config file needs a restart");
	reload_config(agent);
	specs_reload(agent->specs);
	if (agent->pull)
		pull_now(agent->pull);
	node_request(agent->node, SWEEP_ALL);
}

static int create_loop(struct agent *agent, struct error *err)
{
	static const int signals[MAX_SIGNALS] = {SIGTERM, SIGINT, SIGHUP};

	if (!(agent->loop = event_base_new()))
		return error_errno(err, "cannot make the event loop");
	for (int i = 0; i < MAX_SIGNALS; i++) {
		/* libevent puts this back at the end, where a second SIGTERM must do no harm. */
		signal(signals[i], SIG_IGN);
		agent->signals[i] = evsignal_new(agent->loop, signals[i], on_signal, agent);
		if (!agent->signals[i] || evsignal_add(agent->signals[i], NULL) < 0)
			return error_errno(err, "cannot handle signals");
	}
	return 0;
}

static int load_config(struct config *config, const struct config_flags *flags, struct error *err)
{
	struct strlist keys = {0};
	int rc = parts_keys(&keys, err) < 0 ? -1 : config_load(config, flags, &keys, err);

	strlist_free(&keys);
	return rc;
}

static int check_root(const char *path, struct error *err)
{
	int root = root_open(path, err);

	file_close(root);
	return root < 0 ? -1 : 0;
}

/* A start makes the folder if it is missing, unless a file is in the way. */
static int check_state_dir(const char *path, struct error *err)
{
	struct stat file;

	if (stat(path, &file) == 0 ? S_ISDIR(file.st_mode) : errno != ENOTDIR)
		return 0;
	return error_set(err, "state_dir: expected a folder at %s, but a file is in the way", path);
}

int agent_check_config(struct config *config, const struct config_flags *flags, struct error *err)
{
	if (load_config(config, flags, err) < 0)
		return -1;
	if (check_root(config->root, err) == 0 && check_state_dir(config->state_dir, err) == 0 &&
	    rights_check_config(config, err) == 0 &&
	    http_check_listen_unix(config->socket, err) == 0 &&
	    (!config->listen ||
	     http_check_listen(config->listen, config->tls.cert ? &config->tls : NULL, err) == 0) &&
	    parts_check(config->tree, err) == 0)
		return 0;
	config_free(config);
	return -1;
}

static struct node *create_node(const struct config *config, struct error *err)
{
	return node_create(&(struct node_options){.root = config->root,
						  .deadline = config->read_timeout,
						  .keep_open = true,
						  .assume_live = config->assume_live},
			   err);
}

static void on_ready(struct agent *agent)
{
	notify_send(agent->notify, "READY=1");
	api_open(agent->api);
	malloc_trim(0); /* the kernel log's backlog and the journal's check are behind us */
}

/* An agent of version 0.1.0 does not hold agent.lock, so only its socket shows that it runs. */
static int check_alone(const char *socket, struct error *err)
{
	if (!http_unix_is_served(socket))
		return 0;
	return error_set(err, "another agent answers on %s; stop it, or use --socket", socket);
}

static int set_up(struct agent *agent, const struct config_flags *flags, struct error *err)
{
	agent->started_at = clock_wall();
	agent->flags = *flags;
	if (load_config(&agent->config, flags, err) < 0 ||
	    check_alone(agent->config.socket, err) < 0 || create_loop(agent, err) < 0 ||
	    !(agent->notify = notify_create(agent->loop, err)) ||
	    !(agent->offload = offload_create(agent->loop, err)) ||
	    !(agent->node = create_node(&agent->config, err)) ||
	    !(agent->recorder = recorder_create(agent, err)) ||
	    /* At once, so that damage to the journal is stored even if the start then fails. */
	    !(agent->judging = judging_create(agent, err)) ||
	    !(agent->api = api_create(agent, err)) ||
	    !(agent->maintenance = maintenance_create(agent, err)) ||
	    !(agent->far_ends = far_ends_create(agent, err)) ||
	    !(agent->specs = specs_create(agent, err)) ||
	    (agent->config.spec_url && !(agent->pull = pull_create(agent, err))) ||
	    !(agent->sweeps = sweeps_create(agent, on_ready, err)))
		return -1;
	if (parts_create(agent, err) < 0)
		return -1;
	yaml_log_warnings(agent->config.tree);
	return 0;
}

struct agent *agent_create(const struct config_flags *flags, struct error *err)
{
	struct agent *agent = calloc(1, sizeof *agent);

	if ((agent ? set_up(agent, flags, err) : error_no_memory(err)) == 0)
		return agent;
	agent_destroy(agent);
	return NULL;
}

int agent_run(struct agent *agent, struct error *err)
{
	if (event_base_dispatch(agent->loop) < 0)
		return error_errno(err, "the event loop failed");
	notify_send(agent->notify, "STOPPING=1");
	return 0;
}

void agent_destroy(struct agent *agent)
{
	if (!agent)
		return;
	offload_stop(agent->offload);
	parts_destroy(agent);
	sweeps_destroy(agent->sweeps);
	pull_destroy(agent->pull);
	node_destroy(agent->node); /* before the spec that steers it */
	specs_destroy(agent->specs);
	far_ends_destroy(agent->far_ends);
	maintenance_destroy(agent->maintenance);
	judging_destroy(agent->judging);
	api_destroy(agent->api);
	recorder_destroy(agent->recorder);
	offload_destroy(agent->offload);
	notify_destroy(agent->notify);
	for (int i = 0; i < MAX_SIGNALS; i++)
		timer_free(agent->signals[i]);
	if (agent->loop)
		event_base_free(agent->loop);
	strlist_free(&agent->reload.changed);
	config_free(&agent->config);
	free(agent);
}

struct event_base *agent_loop(struct agent *agent)
{
	return agent->loop;
}

const char *agent_socket(const struct agent *agent)
{
	return agent->config.socket;
}

const struct snapshot *agent_snapshot(const struct agent *agent)
{
	return node_snapshot(agent->node);
}

int agent_offload(struct agent *agent, void (*work)(void *arg, const atomic_bool *stopping),
		  void (*done)(void *arg), void *arg, struct error *err)
{
	return offload_start(agent->offload, work, done, arg, err);
}
