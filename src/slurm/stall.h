/* Acts on the Slurm job of a stalled watch. It blocks, for minutes if need be. Any thread. */
#ifndef RIPSTOP_SLURM_STALL_H
#define RIPSTOP_SLURM_STALL_H

#include <stdatomic.h>

#include "slurm/config.h"

#define EVENT_JOB_ACTION "job_action"
#define EVENT_JOB_ACTION_REFUSED "job_action_refused"
#define EVENT_JOB_ACTION_FAILED "job_action_failed"

struct slurm_stall {
	const struct slurm_config *config;
	bool dry_run;
	struct stall stall;
	const atomic_bool *cancel;
	atomic_bool resumed; /* any thread may set it, when the job makes progress again */
};

/*
 * Returns an event that says what was done, or why nothing was. NULL if the job has ended or
 * resumed, or another node has handled it.
 */
json_t *slurm_stall_handle(struct slurm_stall *work);

#endif
