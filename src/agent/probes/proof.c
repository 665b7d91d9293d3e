#include "agent/probes/proof.h"

#include <stdlib.h>

#include "base/text.h"
#include "source/probe/findings.h"

#define BY "the return check"

struct proof {
	struct proof_deps deps;
	bool running, stopping;
	proof_done *done;
	void *arg;

	/* The worker owns these while the peers are asked. */
	struct probe_conclusion ports[PROBE_MOST_PORTS]; /* what is known of each so far */
	size_t count;
	struct probe_conclusion with_peers[PROBE_MOST_PORTS];
	size_t peer_count;
};

/* A port that is only behind its like lost nothing, and the spec asks no more of it. */
static bool is_clean(const struct probe_conclusion *port)
{
	return port->outcome.result == PROBE_PASSED ||
	       (port->outcome.result == PROBE_SLOW && port->min_gbps <= 0);
}

static bool is_settled(const struct probe_conclusion *port)
{
	enum probe_result result = port->outcome.result;

	return result == PROBE_PASSED || result == PROBE_FAILED || result == PROBE_SLOW;
}

static void describe(const struct probe_conclusion *port, struct error *why)
{
	struct finding finding;

	TEXT_APPEND(why->text, "%s%s ", why->text[0] ? "; " : "", port->port);
	if (probe_finding(port, &finding))
		TEXT_APPEND(why->text, "%s", finding.message);
	else if (port->outcome.result == PROBE_NO_PATH)
		TEXT_APPEND(why->text, "was not tested: nothing passed between any two ports");
	else
		TEXT_APPEND(why->text, "was not tested: %s", port->outcome.reason);
}

static void finish(struct proof *proof, const char *why)
{
	proof->running = false;
	if (!proof->stopping)
		proof->done(proof->arg, why);
}

static void report(struct proof *proof)
{
	struct error why = {""};
	bool needs_peers = false;

	for (size_t i = 0; i < proof->count; i++) {
		if (!is_clean(&proof->ports[i]))
			describe(&proof->ports[i], &why);
		needs_peers |= !is_settled(&proof->ports[i]);
	}
	if (needs_peers && !proof->deps.peers->nodes.count)
		TEXT_APPEND(why.text, " (probe.peers can name other nodes to try it with)");
	finish(proof, why.text[0] ? why.text : NULL);
}

static struct probe_conclusion *find(struct proof *proof, const char *port)
{
	for (size_t i = 0; i < proof->count; i++)
		if (text_equal(proof->ports[i].port, port))
			return &proof->ports[i];
	return NULL;
}

static void ask_peers(void *arg, const atomic_bool *stopping)
{
	struct proof *proof = arg;

	peers_probe(proof->deps.peers, proof->with_peers, proof->peer_count, proof->deps.timeout,
		    stopping);
}

static void on_peers_asked(void *arg)
{
	struct proof *proof = arg;
	struct error err;

	if (proof->stopping) {
		finish(proof, NULL);
		return;
	}
	for (size_t i = 0; i < proof->peer_count; i++) {
		struct probe_conclusion *port = find(proof, proof->with_peers[i].port);
		enum probe_result before = port->outcome.result;

		/* A failure with a local partner says more than that no peer was free. */
		if (proof->with_peers[i].outcome.result != PROBE_NOT_TESTED ||
		    before == PROBE_NOT_TESTED || before == PROBE_NO_PATH)
			*port = proof->with_peers[i];
	}
	if (results_conclude(proof->deps.results, BY " with peers", proof->with_peers,
			     proof->peer_count, &err) < 0)
		finish(proof, err.text);
	else
		report(proof);
}

static void on_probed(void *arg, const struct probe_report *result, const char *why)
{
	struct proof *proof = arg;
	struct error err;

	if (!result) {
		error_set(&err, "the probe was stopped: %s", why);
		finish(proof, err.text);
		return;
	}
	proof->peer_count = 0;
	for (size_t i = 0; i < result->setup->count; i++) {
		struct probe_conclusion *port = find(proof, result->conclusions[i].port);

		if (!port)
			continue;
		*port = result->conclusions[i];
		/* A peer cannot help a port that could not be opened. */
		if (!is_settled(port) && !result->setup->ports[i].skipped[0])
			proof->with_peers[proof->peer_count++] = *port;
	}
	if (!proof->peer_count || !proof->deps.peers->nodes.count)
		report(proof);
	else if (agent_offload(proof->deps.agent, ask_peers, on_peers_asked, proof, &err) < 0)
		finish(proof, err.text);
}

int proof_start(struct proof *proof, const struct strlist *ports, proof_done *done, void *arg,
		struct error *err)
{
	struct local_order order = {BY, false, proof->deps.timeout, on_probed, proof};

	if (proof->running)
		return error_set(err, "an earlier probe for " BY " has not ended");
	if (ports->count > PROBE_MOST_PORTS)
		return error_set(err, "a probe takes at most %d ports", PROBE_MOST_PORTS);
	if (local_start(proof->deps.local, &order, err) < 0)
		return -1;
	for (size_t i = 0; i < ports->count; i++) {
		proof->ports[i] = (struct probe_conclusion){.outcome.reason = "it is gone"};
		TEXT_SET(proof->ports[i].port, ports->items[i]);
	}
	proof->count = ports->count;
	proof->running = true;
	proof->done = done;
	proof->arg = arg;
	return 0;
}

void proof_stopping(struct proof *proof)
{
	proof->stopping = true;
}

struct proof *proof_create(const struct proof_deps *deps, struct error *err)
{
	struct proof *proof = calloc(1, sizeof *proof);

	if (proof)
		proof->deps = *deps;
	else
		error_no_memory(err);
	return proof;
}

void proof_destroy(struct proof *proof)
{
	free(proof);
}
