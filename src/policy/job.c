#include "policy/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/snapshot.h"
#include "policy/names.h"

const char *pairs_get(const void *pairs, const char *name)
{
	const struct strlist *list = pairs;
	size_t len = strlen(name);

	for (size_t i = list->count; i-- > 0;)
		if (strncmp(list->items[i], name, len) == 0 && list->items[i][len] == '=')
			return list->items[i] + len + 1;
	return NULL;
}

static bool allows_labels(const struct yaml *labels, const struct job_facts *facts)
{
	for (size_t i = 0; labels && i < labels->count; i++)
		if (!facts->label ||
		    !names_allow(labels->items[i],
				 facts->label(facts->labels, labels->items[i]->key)))
			return false;
	return true;
}

static bool fits(const struct policy_rule *rule, const struct job_facts *facts)
{
	return (rule->gpu == UNKNOWN || rule->gpu == facts->gpu) &&
	       names_allow(rule->namespace, facts->namespace) &&
	       allows_labels(rule->labels, facts) &&
	       names_allow(rule->partition, facts->partition) &&
	       names_allow(rule->account, facts->account);
}

int job_groups(const struct policy *policy, const struct job_facts *facts, struct strlist *groups,
	       struct error *err)
{
	for (size_t i = 0; i < policy->count; i++) {
		const struct policy_rule *rule = &policy->rules[i];

		if (!fits(rule, facts))
			continue;
		for (size_t j = 0; j < rule->count; j++)
			if (strlist_add_all(groups, &rule->variables[j].groups) < 0)
				return error_no_memory(err);
	}
	strlist_sort(groups);
	return 0;
}

/* False if a group has no ports. */
static bool expand(const char *value, const struct strlist *ports, struct buf *out)
{
	const char *start, *end;
	char group[NAME_SIZE];

	while ((start = policy_next_reference(value, group, sizeof group, &end))) {
		const char *list = pairs_get(ports, group);

		if (!list || !list[0])
			return false;
		buf_add(out, value, (size_t)(start - value));
		buf_puts(out, list);
		value = end;
	}
	buf_puts(out, value);
	return true;
}

struct setting *job_env_find(const struct job_env *env, const char *name)
{
	for (size_t i = 0; i < env->count; i++)
		if (text_equal(env->items[i].name, name))
			return &env->items[i];
	return NULL;
}

int job_env_set(struct job_env *env, const struct setting *setting, struct error *err)
{
	struct setting *slot = job_env_find(env, setting->name);
	char *value;

	if (slot && slot->force && !setting->force)
		return 0;
	if (!(value = strdup(setting->value)))
		return error_no_memory(err);
	if (!slot && !(slot = ARRAY_PUSH(env->items, env->count))) {
		free(value);
		return error_no_memory(err);
	}
	free(slot->value);
	*slot = *setting;
	slot->value = value;
	return 0;
}

static int apply(const struct policy_variable *variable, bool force, const struct strlist *ports,
		 struct job_env *env, struct error *err)
{
	struct setting setting = {variable->name, .force = force, .origin = variable->origin};
	struct buf value = {0};
	int rc = 0;

	if (expand(variable->value, ports, &value)) {
		setting.value = buf_take(&value);
		rc = setting.value ? job_env_set(env, &setting, err) : error_no_memory(err);
	}
	free(setting.value);
	buf_free(&value);
	return rc;
}

static void apply_trace(const struct policy_rule *rule, struct job_env *env)
{
	if (env->trace.force && !rule->force)
		return;
	if (rule->trace_period)
		env->trace.period = rule->trace_period;
	if (!rule->trace)
		return;
	env->trace.on = rule->is_traced;
	env->trace.force = rule->force;
	env->trace.origin = rule->trace;
}

int job_env_make(const struct policy *policy, const struct job_facts *facts,
		 const struct strlist *ports, struct job_env *env, struct error *err)
{
	for (size_t i = 0; i < policy->count; i++) {
		const struct policy_rule *rule = &policy->rules[i];

		if (!fits(rule, facts))
			continue;
		apply_trace(rule, env);
		for (size_t j = 0; j < rule->count; j++)
			if (apply(&rule->variables[j], rule->force, ports, env, err) < 0)
				return -1;
	}
	return 0;
}

void job_env_free(struct job_env *env)
{
	for (size_t i = 0; i < env->count; i++)
		free(env->items[i].value);
	free(env->items);
	strlist_free(&env->trace.names);
	*env = (struct job_env){0};
}
