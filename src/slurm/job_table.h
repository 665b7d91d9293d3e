/* The names of job runs, and a table of the jobs that have not ended. Pure; any thread. */
#ifndef RIPSTOP_SLURM_JOB_TABLE_H
#define RIPSTOP_SLURM_JOB_TABLE_H

#include "base/buf.h"

/* One run of a job: a requeue starts another. An array's task has a job id of its own. */
struct job_run {
	int64_t id;
	int64_t restarts;
};

struct job_run_name {
	char text[48];
};

/* Such as "1234.r0". */
struct job_run_name job_run_name(struct job_run run);
/* Whether it is the name of a run, or a bare job id, which means all runs of that job. */
bool is_job_run_name(const char *name);

struct live_job {
	struct job_run run;
	bool completing; /* the run before may still have tasks */
};

struct job_table {
	struct live_job *jobs; /* by id */
	size_t count;
};

/* Parses lines of "ID RESTARTS STATE". A single bad line fails the whole table. */
int job_table_parse(const char *text, struct job_table *table, struct error *err);
/* Whether the run of that name may still have tasks. */
bool job_table_has_run(const struct job_table *table, const char *name);
void job_table_free(struct job_table *table);

#endif
