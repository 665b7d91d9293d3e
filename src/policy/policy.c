#include "policy/policy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "model/snapshot.h"
#include "policy/names.h"

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS
#define LONGEST_TRACE_PERIOD (24 * DAY) /* the tracer takes 31 bits of milliseconds */
#define REFERENCE "${ports."

const char *policy_next_reference(const char *value, char *group, size_t size, const char **end)
{
	const char *start = strstr(value, REFERENCE), *name, *brace;

	if (!start)
		return NULL;
	name = start + strlen(REFERENCE);
	if (!(brace = strchr(name, '}')))
		return NULL;
	text_format(group, size, "%.*s", (int)(brace - name), name);
	*end = brace + 1;
	return start;
}

/* "${HOME}" stays text. "${port.compute}" means nothing to a shell either, so it is a typo. */
static int check_references(const struct yaml *node, struct error *err)
{
	for (const char *at = node->text; (at = strstr(at, "${")); at += 2) {
		size_t word = strspn(at + 2, WORD), len = strcspn(at, "}");
		bool intended = (word && at[2 + word] == '.') || text_starts(at, "${ports}");
		bool whole =
			at[len] && len > strlen(REFERENCE) && len - strlen(REFERENCE) < NAME_SIZE;

		if (intended && !(whole && text_starts(at, REFERENCE)))
			return yaml_error(node, err, "expected ${ports.GROUP}, saw '%.*s'",
					  (int)(len < 80 ? len + 1 : 80), at);
	}
	return 0;
}

static int parse_groups(struct policy_variable *variable, struct error *err)
{
	const char *at = variable->value;
	char group[NAME_SIZE];

	while (policy_next_reference(at, group, sizeof group, &at)) {
		if (variable->groups.count == POLICY_MAX_REFERENCES)
			return yaml_error(variable->origin, err,
					  "holds ${ports.GROUP} more than %d times",
					  POLICY_MAX_REFERENCES);
		if (strlist_add(&variable->groups, group) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static int check_name(const struct yaml *node, struct error *err)
{
	const char *name = node->key;

	if (!name[0] || name[strspn(name, WORD)] || strchr(DIGITS, name[0]))
		return yaml_error(node, err,
				  "a variable's name is letters, digits and '_', "
				  "and does not start with a digit");
	if (strlen(name) > POLICY_MAX_NAME)
		return yaml_error(node, err, "the name is longer than the limit of %d bytes",
				  POLICY_MAX_NAME);
	if (text_equal(name, MEM_SHARE_VARIABLE) || text_equal(name, CPU_SHARE_VARIABLE) ||
	    text_equal(name, MARKS_VARIABLE))
		return yaml_error(node, err, "Ripstop works this one out itself; take it out");
	return 0;
}

static int add_variable(struct policy_rule *rule, const char *name, const char *value,
			const struct yaml *origin, struct error *err)
{
	struct policy_variable *variable = ARRAY_PUSH(rule->variables, rule->count);

	if (!variable)
		return error_no_memory(err);
	*variable = (struct policy_variable){.name = name, .value = value, .origin = origin};
	return parse_groups(variable, err);
}

static int parse_variable(struct policy_rule *rule, const struct yaml *node, struct error *err)
{
	const char *value = NULL;

	if (check_name(node, err) < 0 || yaml_string(node, &value, err) < 0)
		return -1;
	if (!value)
		return yaml_error(
			node, err,
			"expected a value; write \"\" for an empty one, and quotes around one that starts with '#'");
	if (strlen(value) > POLICY_MAX_VALUE)
		return yaml_error(node, err, "the value is longer than the limit of %d bytes",
				  POLICY_MAX_VALUE);
	if (check_references(node, err) < 0)
		return -1;
	return add_variable(rule, node->key, value, node, err);
}

/* A condition left blank would widen its rule to every job. */
static int check_none_blank(const struct yaml *map, struct error *err)
{
	for (size_t i = 0; map && i < map->count; i++)
		if (!yaml_count(map->items[i]))
			return yaml_error(map->items[i], err,
					  "expected a value; take the key out to allow any");
	return 0;
}

static int check_labels(const struct yaml *labels, struct error *err)
{
	if (yaml_map(labels, NULL, err) < 0 || check_none_blank(labels, err) < 0)
		return -1;
	for (size_t i = 0; labels && i < labels->count; i++)
		if (names_check(labels->items[i], err) < 0)
			return -1;
	return 0;
}

static int parse_conditions(struct policy_rule *rule, const struct yaml *when, struct error *err)
{
	bool gpu = false;

	if (yaml_map(when, TEXTS("gpu", "namespace", "labels", "partition", "account"), err) < 0 ||
	    check_none_blank(when, err) < 0 || yaml_bool(yaml_get(when, "gpu"), &gpu, err) < 0)
		return -1;
	rule->gpu = yaml_get(when, "gpu") ? gpu : UNKNOWN;
	rule->namespace = yaml_get(when, "namespace");
	rule->partition = yaml_get(when, "partition");
	rule->account = yaml_get(when, "account");
	rule->labels = yaml_get(when, "labels");
	if (names_check(rule->namespace, err) < 0 || names_check(rule->partition, err) < 0 ||
	    names_check(rule->account, err) < 0 || check_labels(rule->labels, err) < 0)
		return -1;
	if ((rule->namespace || rule->labels) && (rule->partition || rule->account))
		return yaml_error(when, err,
				  "no job has both Kubernetes's namespace or labels and Slurm's "
				  "partition or account; write two rules");
	return 0;
}

static int parse_trace(struct policy_rule *rule, const struct yaml *node, struct error *err)
{
	const struct yaml *period = yaml_get(node, "trace_period");

	rule->trace = yaml_get(node, "trace");
	if (yaml_bool(rule->trace, &rule->is_traced, err) < 0 ||
	    yaml_duration(period, SECOND, &rule->trace_period, err) < 0)
		return -1;
	if (rule->trace_period > LONGEST_TRACE_PERIOD)
		return yaml_error(period, err, "expected at most 24d, saw '%.80s'", period->text);
	return 0;
}

static int parse_rule(struct policy *policy, const struct yaml *node, struct error *err)
{
	struct policy_rule *rule = ARRAY_PUSH(policy->rules, policy->count);
	const struct yaml *set = yaml_get(node, "set");

	if (!rule)
		return error_no_memory(err);
	if (yaml_map(node, TEXTS("when", "set", "force", "trace", "trace_period"), err) < 0 ||
	    parse_trace(rule, node, err) < 0 ||
	    parse_conditions(rule, yaml_get(node, "when"), err) < 0 ||
	    yaml_bool(yaml_get(node, "force"), &rule->force, err) < 0 ||
	    yaml_map(set, NULL, err) < 0)
		return -1;
	yaml_warn_blank(node, "when", "the rule applies to every job");
	if (!set && !rule->trace && !rule->trace_period)
		return yaml_error(node, err, "the rule sets nothing; add 'set: {NAME: VALUE}'");
	for (size_t i = 0; set && i < set->count; i++)
		if (parse_variable(rule, set->items[i], err) < 0)
			return -1;
	return 0;
}

static int parse_rules(struct policy *policy, const struct yaml *list, struct error *err)
{
	size_t variables = 0;

	for (size_t i = 0; i < yaml_count(list); i++) {
		if (parse_rule(policy, yaml_item(list, i), err) < 0)
			return -1;
		variables += policy->rules[policy->count - 1].count;
		if (variables > POLICY_MAX_VARIABLES)
			return yaml_error(yaml_item(list, i), err,
					  "the rules set more than the limit of %d variables",
					  POLICY_MAX_VARIABLES);
	}
	return 0;
}

static int parse_log_level(struct policy *policy, const struct yaml *node, struct error *err)
{
	/* Every level is exported, because HAMi's chart and its library have different defaults. */
	static const char *const levels[] = {"0", "1", "2", "3", "4"};
	const char *text = NULL;
	struct policy_rule *rule;
	int64_t level;

	if (yaml_string(node, &text, err) < 0)
		return -1;
	if (!text)
		return 0;
	if (units_integer(text, 0, COUNT(levels) - 1, &level, NULL) < 0)
		return yaml_error(node, err,
				  "expected 0 or 1 (errors), 2 (warnings), 3 (info) or 4 (debug), "
				  "saw '%.80s'",
				  text);
	if (!(rule = ARRAY_PUSH(policy->rules, policy->count)))
		return error_no_memory(err);
	rule->gpu = true;
	return add_variable(rule, "LIBCUDA_LOG_LEVEL", levels[level], node, err);
}

static int parse_shares(struct policy *policy, const struct yaml *map, struct error *err)
{
	policy->adapter_objects = DEFAULT_ADAPTER_OBJECTS;
	if (yaml_map(map, TEXTS("memlock", "rdma_objects", "adapter_objects"), err) < 0 ||
	    yaml_bool(yaml_get(map, "memlock"), &policy->limit_memlock, err) < 0 ||
	    yaml_bool(yaml_get(map, "rdma_objects"), &policy->limit_rdma, err) < 0)
		return -1;
	return yaml_integer(yaml_get(map, "adapter_objects"), 100, INT32_MAX,
			    &policy->adapter_objects, err);
}

struct policy *policy_from_tree(struct yaml *tree, struct error *err)
{
	struct policy *policy;

	if (!tree)
		return NULL;
	if (!(policy = calloc(1, sizeof *policy))) {
		yaml_destroy(tree);
		error_no_memory(err);
		return NULL;
	}
	policy->tree = tree;
	errno = EINVAL;
	if (yaml_map(tree, TEXTS("version", "libcuda_log_level", "env", "shares"), err) < 0 ||
	    parse_log_level(policy, yaml_get(tree, "libcuda_log_level"), err) < 0 ||
	    parse_rules(policy, yaml_get(tree, "env"), err) < 0 ||
	    parse_shares(policy, yaml_get(tree, "shares"), err) < 0) {
		policy_destroy(policy);
		return NULL;
	}
	return policy;
}

struct policy *policy_parse(const char *text, size_t len, const char *file, struct error *err)
{
	return policy_from_tree(yaml_parse_config(text, len, file, err), err);
}

void policy_destroy(struct policy *policy)
{
	int saved = errno;

	if (!policy)
		return;
	for (size_t i = 0; i < policy->count; i++) {
		for (size_t j = 0; j < policy->rules[i].count; j++)
			strlist_free(&policy->rules[i].variables[j].groups);
		free(policy->rules[i].variables);
	}
	free(policy->rules);
	yaml_destroy(policy->tree);
	free(policy);
	errno = saved;
}
