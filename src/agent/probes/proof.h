/*
 * Finds out whether some ports carry traffic cleanly. It probes the node, and then tries with peers
 * those ports of which that told too little. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_PROBES_PROOF_H
#define RIPSTOP_AGENT_PROBES_PROOF_H

#include "agent/probes/local.h"
#include "agent/probes/peers.h"

/* `why` is NULL if every port passed. Otherwise it names the ports, and what became of each. */
typedef void proof_done(void *arg, const char *why);

struct proof_deps {
	struct agent *agent;
	struct local *local;
	struct results *results;
	const struct peers *peers;
	int64_t timeout; /* of each probe */
};

struct proof *proof_create(const struct proof_deps *deps, struct error *err);
void proof_destroy(struct proof *proof);

/* Fails while another probe runs. Otherwise `done` is called later, unless the agent stops. */
int proof_start(struct proof *proof, const struct strlist *ports, proof_done *done, void *arg,
		struct error *err);
void proof_stopping(struct proof *proof);

#endif
