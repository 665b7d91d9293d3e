/* Computes the variables that a policy gives one job. Pure; any thread. */
#ifndef RIPSTOP_POLICY_JOB_H
#define RIPSTOP_POLICY_JOB_H

#include "policy/policy.h"

/* A NULL fact, such as a pod's partition, satisfies no condition. */
struct job_facts {
	bool gpu;
	const char *namespace, *partition, *account;
	/* Returns the value of a label, or NULL. The function is optional. */
	const char *(*label)(const void *labels, const char *key);
	const void *labels;
};

/* One variable. The caller sees the user's own value, and keeps it unless `force` is set. */
struct setting {
	const char *name; /* owned by the policy, as is `origin` */
	char *value;
	bool force;
	const struct yaml *origin;
	bool extends; /* the value was built on the job's own, as for a search path */
};

/* Start it as {0}. */
struct job_env {
	struct setting *items;
	size_t count;
	/* What the rules say of tracing; job_trace.h turns that into settings. */
	struct {
		bool on, force;
		int64_t period; /* 0 for the default */
		const struct yaml *origin;
		struct strlist names; /* holds the names of those settings */
	} trace;
};

/*
 * Adds the groups whose ports the job's variables refer to. The caller passes those to
 * job_env_make() in `ports`, as "GROUP=PORTS". A variable whose group is missing or empty there
 * stays unset.
 */
int job_groups(const struct policy *policy, const struct job_facts *facts, struct strlist *groups,
	       struct error *err);
/*
 * If several matching rules set a variable, the last one wins, except that a rule with `force`
 * beats any without. The result never depends on the job's own environment, so applying it twice
 * changes nothing.
 */
int job_env_make(const struct policy *policy, const struct job_facts *facts,
		 const struct strlist *ports, struct job_env *env, struct error *err);
/* `origin` may be NULL. */
int job_env_set(struct job_env *env, const struct setting *setting, struct error *err);
/* NULL if the variable is not set. */
struct setting *job_env_find(const struct job_env *env, const char *name);
void job_env_free(struct job_env *env);

/* Looks up a name in a `struct strlist` of "NAME=VALUE". NULL if absent. It fits `label` above. */
const char *pairs_get(const void *pairs, const char *name);

#endif
