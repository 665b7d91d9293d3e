/*
 * Lists Slurm's jobs, and reads and writes their AdminComment. Ripstop keeps its notes there, since
 * a job's owner cannot change that field. The calls block. Any thread.
 */
#ifndef RIPSTOP_SLURM_QUEUE_H
#define RIPSTOP_SLURM_QUEUE_H

#include "slurm/command.h"
#include "slurm/job_table.h"

/* Fails unless the answer is sure to hold every job. The caller frees `jobs` either way. */
int slurm_list_jobs(const struct slurm_client *client, struct job_table *jobs, struct error *err);
/* The comments of all running and suspended jobs, one a line. `comments` must be empty. */
int slurm_list_comments(const struct slurm_client *client, struct buf *comments, struct error *err);

/* Appends the job's comment. Fails if Slurm does not list the job. */
int slurm_read_comment(const struct slurm_client *client, int64_t id, struct buf *comment,
		       struct error *err);
/* Replaces the whole comment. `job` must name a single job, such as 12_3 in an array. */
int slurm_write_comment(const struct slurm_client *client, const char *job,
			const struct buf *comment, struct error *err);

#endif
