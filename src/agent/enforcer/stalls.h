/* Hands each job with a stalled watch to a worker, which acts on it in Slurm. The loop's thread. */
#ifndef RIPSTOP_AGENT_ENFORCER_STALLS_H
#define RIPSTOP_AGENT_ENFORCER_STALLS_H

#include "agent/part.h"
#include "slurm/config.h"

/* Set the first three members, and zero the rest. It holds nothing once its workers have ended. */
struct stalls {
	struct agent *agent;
	const struct slurm_config *config;
	bool dry_run;
	struct stalled_job *jobs;
	int64_t refusal_logged;
};

/* Call it for every event. It ignores those that are not about a watch. */
void stalls_on_event(struct stalls *stalls, const json_t *event);

#endif
