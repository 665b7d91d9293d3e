#include "agent/probes/peers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/random.h"
#include "base/text.h"
#include "fleet/probe.h"

/* Two peers that pass with each other can blame a port. The others are for when some are busy. */
enum { PEERS_IN_SET = 4, MOST_SETS = 4, TOKEN_LIMIT = 4096 };

int peers_parse(struct peers *peers, const struct yaml *config, struct error *err)
{
	const struct yaml *map = yaml_get(config, "probe"), *lists = yaml_get(map, "peers");

	for (size_t i = 0; i < yaml_count(lists); i++) {
		const char *list = "";

		if (yaml_string(yaml_item(lists, i), &list, err) < 0)
			return -1;
		if (targets_add_list(&peers->nodes, list, err) < 0)
			return yaml_blame(lists, err);
	}
	targets_settle(&peers->nodes, &(struct strlist){0});
	if (peers->nodes.count && !yaml_get(config, "token_file") &&
	    !yaml_get(yaml_get(config, "tls"), "client_ca"))
		yaml_warn(lists,
			  "a probe with peers is a write over TCP, which this agent refuses; "
			  "add token_file or tls.client_ca");
	return yaml_string(yaml_get(map, "ca"), &peers->ca, err);
}

void peers_locate(struct peers *peers, const struct config *config, const char *host)
{
	peers->config = config;
	TEXT_SET(peers->host, host);
}

void peers_free(struct peers *peers)
{
	targets_free(&peers->nodes);
}

/* One call of peers_probe. */
struct attempt {
	const struct peers *peers;
	struct fleet fleet; /* its first target is this agent */
	struct buf token;
	char self[300];
	int64_t timeout;
	const atomic_bool *stopping;
	bool offered; /* in the last try, a peer had a port of a name that was asked for */
	struct probe_conclusion *ports;
	size_t count;
};

static bool is_this_host(const struct peers *peers, const char *name)
{
	size_t len = strcspn(name, ".:");

	return len == strcspn(peers->host, ".") && strncmp(name, peers->host, len) == 0 &&
	       strspn(name, DIGITS) < len;
}

static bool is_self(const struct attempt *attempt, const struct target *target)
{
	return text_equal(target->address, attempt->self) ||
	       (!target_has_port(target) && is_this_host(attempt->peers, target->name));
}

/* With TLS the name must be in this agent's certificate, as that in the list of peers is. */
static void name_self(struct attempt *attempt, const char *listen, const char *port)
{
	const struct peers *peers = attempt->peers;
	bool everywhere =
		listen == port || text_starts(listen, "0.0.0.0:") || text_starts(listen, "[::]:");

	if (!everywhere)
		TEXT_SET(attempt->self, listen);
	else
		TEXT_FORMAT(attempt->self, "%s%s", attempt->fleet.tls ? peers->host : "localhost",
			    port);
	for (size_t i = 0; attempt->fleet.tls && i < peers->nodes.count; i++)
		if (is_self(attempt, &peers->nodes.items[i]))
			TEXT_SET(attempt->self, peers->nodes.items[i].address);
}

static int prepare(struct attempt *attempt, struct error *err)
{
	const struct config *config = attempt->peers->config;
	const char *port = config->listen ? strrchr(config->listen, ':') : NULL;
	bool by_certificate = config->tls.client_ca && !config->token_file;

	if (!port)
		return error_set(err, "the agent serves no TCP port; set listen");
	attempt->fleet = (struct fleet){
		.port = strtol(port + 1, NULL, 10),
		.parallel = PEERS_IN_SET + 1,
		.timeout = 10 * SECOND,
		.tls = config->tls.cert,
		.ca = attempt->peers->ca ? attempt->peers->ca : config->tls.client_ca,
		.cert = by_certificate ? config->tls.cert : NULL,
		.key = by_certificate ? config->tls.key : NULL,
	};
	name_self(attempt, config->listen, port);
	if (!config->token_file)
		return 0;
	if (file_read(config->token_file, TOKEN_LIMIT, &attempt->token, err) < 0)
		return -1;
	if (!(attempt->fleet.token = buf_only_line(&attempt->token)))
		return error_set(err, "expected one line with a token in %s", config->token_file);
	return 0;
}

/* Makes the fleet of this agent and the peers from `first` on. */
static int choose_set(struct attempt *attempt, size_t first, size_t count, struct error *err)
{
	const struct targets *nodes = &attempt->peers->nodes;
	struct targets *set = &attempt->fleet.targets;

	targets_free(set);
	if (targets_add(set, attempt->self, NULL, err) < 0)
		return -1;
	for (size_t i = first; i < first + count; i++) {
		const struct target *peer = &nodes->items[i % nodes->count];

		if (!is_self(attempt, peer) && targets_add(set, peer->name, NULL, err) < 0)
			return -1;
	}
	if (set->count == 1)
		return error_set(err, "probe.peers names no other node");
	if (fleet_check_safe(&attempt->fleet, NULL) < 0)
		return error_set(err, "the token would go to a peer unencrypted; set tls");
	return 0;
}

static bool is_untested(const struct probe_conclusion *port)
{
	return port->outcome.result == PROBE_NOT_TESTED;
}

static void give_reason(struct attempt *attempt, const char *reason)
{
	for (size_t i = 0; i < attempt->count; i++)
		if (is_untested(&attempt->ports[i]))
			TEXT_SET(attempt->ports[i].outcome.reason, reason);
}

/* Why the port had no partner: the first peer's reason stands for all. */
static void explain_no_partner(const struct fleet_probe *probe, const char *port, char *reason)
{
	const struct probed_node *peer = &probe->nodes[1];
	const char *why = peer->failure[0] ? peer->failure : "it has no such port on that fabric";

	for (size_t i = 0; i < peer->port_count; i++)
		if (text_equal(peer->ports[i].port.name, port) && peer->ports[i].port.skipped[0])
			why = peer->ports[i].port.skipped;
	text_format(reason, PROBE_REASON_SIZE, "no peer could take part; at %s, %s",
		    probe->targets->items[1].name, why);
}

static void take_result(const struct fleet_probe *probe, struct probe_conclusion *port)
{
	const struct probed_node *self = &probe->nodes[0];

	for (size_t i = 0; i < self->port_count; i++) {
		const struct probed_port *probed = &self->ports[i];

		if (!text_equal(probed->port.name, port->port))
			continue;
		*port = probed->conclusion;
		if (is_untested(port) && !probed->port.skipped[0] && !probe->timed_out)
			explain_no_partner(probe, port->port, port->outcome.reason);
	}
}

/* Unless `by_name` is set, all ports are opened, for the coordinator to match by position. */
static int probe_set(struct attempt *attempt, bool by_name, struct error *err)
{
	struct strlist names = {0};
	struct probe_order order = {.limit = attempt->timeout,
				    .ports = by_name ? &names : NULL,
				    .cancel = attempt->stopping};
	struct fleet_probe *probe = NULL;
	int rc = 0;

	attempt->offered = false;
	for (size_t i = 0; rc == 0 && i < attempt->count; i++)
		if (is_untested(&attempt->ports[i]) &&
		    strlist_add(&names, attempt->ports[i].port) < 0)
			rc = error_no_memory(err);
	if (rc == 0 && !(probe = fleet_probe_run(&attempt->fleet, &order, err)))
		rc = -1;
	if (rc == 0 && probe->nodes[0].failure[0])
		rc = error_set(err, "this agent, at %s: %s", attempt->self,
			       probe->nodes[0].failure);
	for (size_t i = 0; rc == 0 && i < attempt->count; i++)
		if (is_untested(&attempt->ports[i]))
			take_result(probe, &attempt->ports[i]);
	for (size_t i = 1; rc == 0 && i < attempt->fleet.targets.count; i++)
		attempt->offered |= probe->nodes[i].port_count > 0;
	fleet_probe_destroy(probe);
	strlist_free(&names);
	return rc;
}

static bool has_untested(const struct attempt *attempt)
{
	for (size_t i = 0; i < attempt->count; i++)
		if (is_untested(&attempt->ports[i]))
			return true;
	return false;
}

static int try_sets(struct attempt *attempt, struct error *err)
{
	size_t all = attempt->peers->nodes.count, most = MIN(all, (size_t)PEERS_IN_SET * MOST_SETS);
	/* Nodes that return together should not all want the same peers. */
	size_t start = (size_t)random_below((int64_t)all);

	for (size_t tried = 0; tried < most && has_untested(attempt); tried += PEERS_IN_SET) {
		if (choose_set(attempt, start + tried, MIN(all, PEERS_IN_SET), err) < 0 ||
		    probe_set(attempt, true, err) < 0)
			return -1;
		if (!attempt->offered && probe_set(attempt, false, err) < 0)
			return -1;
	}
	return 0;
}

void peers_probe(const struct peers *peers, struct probe_conclusion *ports, size_t count,
		 int64_t timeout, const atomic_bool *stopping)
{
	struct attempt attempt = {
		peers, .timeout = timeout, .stopping = stopping, .ports = ports, .count = count,
	};
	struct error err;

	for (size_t i = 0; i < count; i++)
		ports[i].outcome.result = PROBE_NOT_TESTED;
	if (prepare(&attempt, &err) < 0 || try_sets(&attempt, &err) < 0) {
		error_prefix(&err, "it could not be tried with peers");
		give_reason(&attempt, err.text);
	}
	targets_free(&attempt.fleet.targets);
	buf_free(&attempt.token);
}
