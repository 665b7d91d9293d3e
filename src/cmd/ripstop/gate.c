#include "slurm/gate.h"

#include <errno.h>
#include <stdlib.h>
#include <syslog.h>

#include "agent/config.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "model/event.h"
#include "spec/layers.h"

#define AGENT_TIMEOUT (5 * SECOND)

struct options {
	const char *config, *socket, *node;
	bool dry_run;
	struct oneshot_options oneshot;
	char state_dir[PATH_MAX];
};

/* Slurm discards a prolog's output, so this also writes to the system log. */
static void say(int priority, const char *text)
{
	char clean[2048];

	TEXT_SET(clean, text);
	text_clean(clean);
	(priority == LOG_ERR ? log_warning : log_info)("%s", clean);
	syslog(LOG_DAEMON | priority, "%s", clean);
}

/* A flag wins over the file. */
static int default_from(const struct yaml *config, const char *key, const char **value,
			struct error *err)
{
	return *value ? 0 : yaml_string(yaml_get(config, key), value, err);
}

static int configure(struct gate *gate, struct options *options, struct yaml **config,
		     struct error *err)
{
	*config = yaml_load_config(options->config ? options->config : CONFIG_DEFAULT_FILE, err);
	if (!*config && (options->config || errno != ENOENT))
		return -1;
	if (!options->socket)
		options->socket = getenv("RIPSTOP_SOCKET");
	if (enforce_policy_parse(&gate->policy, yaml_get(*config, "enforce"), err) < 0 ||
	    slurm_config_parse(&gate->slurm, yaml_get(*config, "slurm"), err) < 0 ||
	    default_from(*config, "socket", &options->socket, err) < 0 ||
	    default_from(*config, "root", &options->oneshot.root, err) < 0 ||
	    default_from(*config, "spec", &options->oneshot.spec, err) < 0 ||
	    default_from(*config, "state_dir", &options->oneshot.state_dir, err) < 0)
		return -1;
	TEXT_FORMAT(options->state_dir, "%s" SPEC_STATE_DIR,
		    options->oneshot.root ? options->oneshot.root : "");
	gate->state_dir =
		options->oneshot.state_dir ? options->oneshot.state_dir : options->state_dir;
	gate->policy.dry_run |= options->dry_run;
	gate->in_prolog = getenv("SLURM_JOB_ID") != NULL;
	return 0;
}

static bool ask_agent(struct gate *gate, const struct options *options)
{
	struct client_call call = {
		.socket = options->socket,
		.path = gate->in_prolog ? "/v1/gate?prolog=1" : "/v1/gate",
		.timeout = AGENT_TIMEOUT,
	};
	struct error err;
	json_t *input = client_ask_json(&call, &err);
	bool answered = input && gate_read_input(gate, input, &err) == 0;

	if (!answered && !call.no_agent) {
		error_prefix(&err, "checking the node without the agent");
		say(LOG_ERR, err.text);
	}
	json_decref(input);
	return answered;
}

static int write_facts(const struct oneshot *oneshot, void *arg, struct buf *out,
		       struct buf *messages)
{
	struct enforce_facts facts = enforce_facts_of(oneshot->judgement, oneshot->snapshot);
	json_t *json = enforce_facts_to_json(&facts);

	buf_json(out, json);
	json_decref(json);
	return 0;
}

static int take_oneshot(struct gate *gate, const struct options *options, struct error *err)
{
	struct buf out = {0};
	json_t *json = NULL;
	int result = oneshot_run(&options->oneshot, write_facts, NULL, &out, err);

	if (result >= 0)
		json = json_parse(buf_text(&out), out.len, err);
	result = json ? enforce_facts_from_json(&gate->facts, json, err) : -1;
	gate->facts.oneshot = true;
	json_decref(json);
	buf_free(&out);
	return result;
}

static void tell_agent(const struct options *options, json_t *events)
{
	json_t *body = json_pack("{s:O}", "events", events);
	struct client_call call = {
		.socket = options->socket,
		.path = "/v1/gate",
		.json = body,
		.timeout = AGENT_TIMEOUT,
	};
	struct error err;

	if (body && client_ask(&call, NULL, &err) < 0) {
		error_prefix(&err, "this is not in the agent's journal");
		say(LOG_ERR, err.text);
	}
	json_decref(body);
}

/*
 * The agent also reports a node name, but the command line and slurmd's environment take
 * precedence.
 */
static int name_node(struct gate *gate, const struct options *options, struct error *err)
{
	const char *node = options->node ? options->node : getenv("SLURMD_NODENAME");

	return node && *node ? slurm_config_set_node(&gate->slurm, node, err) : 0;
}

static int get_facts(struct gate *gate, struct error *err)
{
	const struct options *options = gate->arg;

	if (!ask_agent(gate, options) && take_oneshot(gate, options, err) < 0)
		return -1;
	return name_node(gate, options, err);
}

/* Records that a job was admitted to an unfit node, since its owner may later ask why. */
static void record_admission(struct gate *gate)
{
	const char *job = getenv("SLURM_JOB_ID");
	const char *user = getenv("SLURM_JOB_UID");
	char message[2048];
	json_t *event;
	int64_t uid;

	TEXT_FORMAT(message, "job %.32s starts on %s although it is unfit (%s): %s", job,
		    gate->slurm.node, gate->facts.message, gate->why_not_drained);
	event = json_with(event_create(EVENT_NODE_USED_UNFIT, clock_wall(), message), "job",
			  json_text(job));
	/* A user can start any number of jobs, so it counts against their share of the journal. */
	if (user && units_integer(user, 0, UINT32_MAX, &uid, NULL) == 0)
		event = json_with(event, "uid", json_integer(uid));
	if (!gate->events)
		gate->events = json_array();
	json_array_append_new(gate->events, event);
}

static int run(struct gate *gate, const struct options *options, struct error *err)
{
	bool was_unfit, left_in_service;
	int result;

	gate->refresh_facts = get_facts;
	gate->arg = options;
	if (get_facts(gate, err) < 0)
		return -1;
	if (gate->facts.verdict != VERDICT_FIT)
		log_info("%s is %s: %s", gate->slurm.node, verdict_names[gate->facts.verdict],
			 gate->facts.message);
	was_unfit = gate->facts.verdict == VERDICT_UNFIT;
	result = gate_run(gate, err);
	if (was_unfit && gate->facts.verdict != VERDICT_UNFIT)
		log_info("after a wait for its ports, %s is %s", gate->slurm.node,
			 verdict_names[gate->facts.verdict]);
	left_in_service = gate->facts.verdict == VERDICT_UNFIT && !gate->drained;
	if (left_in_service && gate->in_prolog)
		record_admission(gate);
	else if (left_in_service)
		log_info("the gate does not keep jobs off %s: %s", gate->slurm.node,
			 gate->why_not_drained);
	for (size_t i = 0; i < json_array_size(gate->events); i++)
		say(LOG_NOTICE, json_get_text(json_array_get(gate->events, i), "message"));
	if (!gate->facts.oneshot && json_array_size(gate->events) > 0)
		tell_agent(options, gate->events);
	return result;
}

int cmd_gate(int argc, char **argv)
{
	struct options options = {0};
	const struct flag flags[] = {
		{"config", "FILE", "the agent's config file (" CONFIG_DEFAULT_FILE ")",
		 .text = &options.config},
		{"node", "NAME", "this node's name in Slurm ($SLURMD_NODENAME)",
		 .text = &options.node},
		{"dry-run", NULL, "only say what would be done", .on = &options.dry_run},
		CLIENT_SOCKET_FLAG(&options.socket),
		ONESHOT_ROOT_FLAGS(options.oneshot),
		ONESHOT_SPEC_FLAGS(options.oneshot),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop gate [OPTION...]",
		.about =
			"For Slurm's Prolog and HealthCheckProgram: drains this node if it is unfit.\n"
			"Exits with 2 if it is unfit and drained under Ripstop's reason, else with 0.",
		.flags = flags,
	};
	struct gate gate = {0};
	struct yaml *config = NULL;
	struct error err;

	cli_parse(&cli, argc, argv);
	/*
	 * Slurm would drain the node for good, as "Prolog error", so a failure of the gate itself
	 * lets the job run.
	 */
	if (configure(&gate, &options, &config, &err) < 0 || run(&gate, &options, &err) < 0)
		say(LOG_ERR, err.text);
	json_decref(gate.events);
	enforce_policy_free(&gate.policy);
	yaml_destroy(config);
	return gate.drained ? VERDICT_UNFIT : 0;
}
