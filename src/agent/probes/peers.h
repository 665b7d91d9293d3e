/*
 * The other nodes with which this one may probe a port: `probe.peers`. The agent then coordinates
 * as `ripstop fleet probe` does, and calls itself and them with its own credentials.
 */
#ifndef RIPSTOP_AGENT_PROBES_PEERS_H
#define RIPSTOP_AGENT_PROBES_PEERS_H

#include <stdatomic.h>

#include "agent/config.h"
#include "fleet/targets.h"
#include "source/probe/conclusion.h"

/* Its pointers are into the config. Start it as {0}. */
struct peers {
	struct targets nodes; /* they may include this one */
	const char *ca;

	/* Set by peers_locate. */
	const struct config *config;
	char host[256];
};

/* Reads the whole config file. Free the peers after a failure too. Any thread. */
int peers_parse(struct peers *peers, const struct yaml *config, struct error *err);
void peers_locate(struct peers *peers, const struct config *config, const char *host);
void peers_free(struct peers *peers);

/*
 * Probes the ports that the conclusions name, and replaces each conclusion. It changes no node's
 * findings. It blocks, for about `timeout` with each of a few sets of peers. Any thread.
 */
void peers_probe(const struct peers *peers, struct probe_conclusion *ports, size_t count,
		 int64_t timeout, const atomic_bool *stopping);

#endif
