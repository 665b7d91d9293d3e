/*
 * Applies a verdict to Slurm for `ripstop gate`, which runs as the Prolog or HealthCheckProgram. It
 * blocks. Any thread.
 */
#ifndef RIPSTOP_SLURM_GATE_H
#define RIPSTOP_SLURM_GATE_H

#include "enforce/pass.h"
#include "slurm/config.h"

#define EVENT_NODE_USED_UNFIT "node_used_unfit"

struct gate {
	struct slurm_config slurm;
	struct enforce_policy policy;
	struct enforce_facts facts;
	const char *state_dir;
	bool agent_drains; /* then the agent keeps the memory, and puts the node back */
	bool in_prolog;
	/* Brings `facts` up to date, while a prolog waits for the ports. */
	int (*refresh_facts)(struct gate *gate, struct error *err);
	const void *arg; /* for refresh_facts */

	/* Results, which are valid after a failure too. */
	bool drained; /* the node is unfit, and drained under our reason */
	char why_not_drained[REASON_SIZE + 128]; /* for a node that is unfit */
	json_t *events;				 /* a list, or NULL; the caller frees it */
};

/* The body of the agent's GET /v1/gate. */
json_t *gate_input_json(const struct enforce_facts *facts, const struct slurm_config *slurm,
			const struct enforce_policy *policy);
/* Reads that body: the facts, and those settings that name no file and no program. */
int gate_read_input(struct gate *gate, const json_t *input, struct error *err);

int gate_run(struct gate *gate, struct error *err);

#endif
