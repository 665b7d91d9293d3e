/* What Slurm's controller does as a job starts and ends. They block. Any thread. */
#ifndef RIPSTOP_LEASE_PROLOG_H
#define RIPSTOP_LEASE_PROLOG_H

#include "lease/manager.h"
#include "slurm/hook.h"

/*
 * Acquires the job's keys, and writes them into its note for the tasks. If the pool is empty or
 * something fails, it retries up to the configured limit, with the reason in the note. Results are
 * as in allocator.h.
 */
int prolog_run(const struct lease_config *config, const struct slurm_job *job, lease_warn *warn,
	       struct error *err);
int epilog_run(struct lease_manager *manager, const struct slurm_job *job, struct error *err);

#endif
