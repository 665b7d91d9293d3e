/*
 * A Slurm step under the job policy, for the length of one SPANK callback. Nothing here fails:
 * what cannot be done is logged, and the rest is still done. slurmstepd's main thread.
 */
#ifndef RIPSTOP_PLUGINS_SPANK_STEP_H
#define RIPSTOP_PLUGINS_SPANK_STEP_H

#include <stdint.h>

#include <slurm/spank.h>

#include "policy/policy.h"
#include "spec/layers.h"

struct step {
	spank_t spank;
	const struct policy *policy;
	struct spec_paths paths;
	const char *trace_dir; /* has the tracer and its producers */
	int64_t timeout;       /* for each lookup */
};

void step_set_environment(const struct step *step);
/* Call it in a task, while the task is still root. */
void step_limit_memlock(const struct step *step);
/* Call it in slurmstepd, before the tasks run. */
void step_limit_rdma(const struct step *step);

/* Writes to slurmd's log. */
void step_log(const char *consequence, const struct error *err);

#endif
