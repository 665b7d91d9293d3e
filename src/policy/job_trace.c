#include "policy/job_trace.h"

#include <string.h>

#include "base/text.h"
#include "policy/trace_env.h"
#include "tracer/tracer.h"

struct merged {
	const struct job_env *env;
	const struct job_trace *job;
};

/* The value that the job gets once the policy's other variables are set. */
static const char *merged_value(const void *arg, const char *name)
{
	const struct merged *merged = arg;
	const struct setting *setting = job_env_find(merged->env, name);
	const char *own = merged->job->lookup(merged->job->env, name);

	return setting && (setting->force || !own) ? setting->value : own;
}

bool job_is_traced(const struct job_env *env, const struct job_trace *job)
{
	const char *own = merged_value(&(struct merged){env, job}, TRACE_ENV);

	return env->trace.on && (env->trace.force || !own || text_equal(own, "1"));
}

/* A job under `ripstop run --trace` has these already, and keeps them unless the rule forces. */
static bool is_choice(const char *name)
{
	return text_equal(name, TRACE_ENV) || text_equal(name, TRACE_ENV_PERIOD) ||
	       text_equal(name, TRACE_ENV_REPORT_ONLY);
}

int job_env_add_trace(struct job_env *env, const struct job_trace *job, struct error *err)
{
	const struct trace_request request = {
		.folder = job->folder,
		.period = env->trace.period ? env->trace.period : TRACE_DEFAULT_PERIOD_MS,
		.report_only = true,
		.lookup = merged_value,
		.env = &(struct merged){env, job},
	};

	if (!job_is_traced(env, job))
		return 0;
	if (trace_env_make(&request, &env->trace.names, err) < 0)
		return -1;
	for (size_t i = 0; i < env->trace.names.count; i++) {
		struct setting setting = {.value = env->trace.names.items[i],
					  .origin = env->trace.origin};

		setting.name = strsep(&setting.value, "=");
		setting.extends = !is_choice(setting.name);
		setting.force = setting.extends || env->trace.force;
		if (job_env_set(env, &setting, err) < 0)
			return -1;
	}
	return 0;
}
