/* Adds the variables of tracing to a job whose policy asks for it. Pure; any thread. */
#ifndef RIPSTOP_POLICY_JOB_TRACE_H
#define RIPSTOP_POLICY_JOB_TRACE_H

#include "policy/job.h"

/* The job as it would start without the policy. */
struct job_trace {
	const char *folder; /* of the tracer and its producers, as the job sees it */
	/* Returns the job's own value of a variable, or NULL. pairs_get fits. */
	const char *(*lookup)(const void *env, const char *name);
	const void *env;
};

/* Whether `env` asks for tracing, and the job has not opted out with RIPSTOP_TRACE=0. */
bool job_is_traced(const struct job_env *env, const struct job_trace *job);
/* Does nothing unless job_is_traced. The watches only report, whatever `on_stall` says. */
int job_env_add_trace(struct job_env *env, const struct job_trace *job, struct error *err);

#endif
