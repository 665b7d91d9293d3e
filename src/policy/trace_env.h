/*
 * The variables that turn tracing on in a job. `ripstop run --trace` and the job policy both set
 * these. Pure; any thread.
 */
#ifndef RIPSTOP_POLICY_TRACE_ENV_H
#define RIPSTOP_POLICY_TRACE_ENV_H

#include "base/strlist.h"

struct trace_request {
	const char *folder; /* of the tracer and its producers, as the job sees it */
	int64_t period;
	bool report_only;
	/* Returns the job's own value of a variable, or NULL. pairs_get fits. */
	const char *(*lookup)(const void *env, const char *name);
	const void *env;
};

/*
 * Adds "NAME=VALUE" for each variable, to replace the job's own. What the job had in a search path
 * stays in it. A second application adds nothing to such a path.
 */
int trace_env_make(const struct trace_request *request, struct strlist *pairs, struct error *err);

#endif
