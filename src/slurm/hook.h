/* The job for which Slurm runs a prolog or an epilog, from the environment. Any thread. */
#ifndef RIPSTOP_SLURM_HOOK_H
#define RIPSTOP_SLURM_HOOK_H

#include "slurm/job_table.h"

struct slurm_job {
	struct job_run run; /* only the controller's hooks get the restart count */
	char name[48];	    /* names this job alone to scontrol: 12, or 12_3 in an array */
	const char *nodes;  /* or NULL; for a heterogeneous job's leader, those of all components */
	int64_t uid;	    /* or -1 */
	/* For a later component of a heterogeneous job, the first one's id; else 0. */
	int64_t leader;
};

int slurm_job_from_environment(struct slurm_job *job, struct error *err);

#endif
