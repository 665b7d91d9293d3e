#include "admit/service/rules.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

static void files_free(struct rule_files *files)
{
	buf_free(&files->policy);
	spec_texts_free(&files->spec);
}

static bool files_equal(const struct rule_files *a, const struct rule_files *b)
{
	return text_equal(a->problem.text, b->problem.text) && a->policy.len == b->policy.len &&
	       memcmp(buf_text(&a->policy), buf_text(&b->policy), a->policy.len) == 0 &&
	       spec_texts_equal(&a->spec, &b->spec);
}

/* Returns whether they have changed. */
static bool read_files(struct rules *rules)
{
	const struct spec_paths paths = {.file = rules->spec_path};
	struct rule_files now = {0};
	struct error err;
	bool changed;

	if (file_read(rules->policy_path, YAML_MAX_BYTES, &now.policy, &err) < 0 ||
	    (rules->spec_path && spec_texts_read_files(&now.spec, &paths, &err) < 0))
		now.problem = err;
	changed = !files_equal(&now, &rules->seen);
	files_free(&rules->seen);
	rules->seen = now;
	return changed;
}

static int adopt(struct rules *rules, struct error *err)
{
	const struct rule_files *files = &rules->seen;
	struct spec_variants specs = {0};
	struct strlist ports = {0};
	struct policy *policy;

	rules->untried = rules->current = false;
	if (files->problem.text[0])
		return error_set(err, "%s", files->problem.text);
	policy = policy_parse(buf_text(&files->policy), files->policy.len, rules->policy_path, err);
	rules->current =
		policy &&
		(!files->spec.count || spec_compile_variants(&files->spec, &specs, err) == 0) &&
		ports_of_any_node(policy, &specs, &ports, err) == 0;
	spec_variants_free(&specs);
	policy_destroy(rules->current ? rules->policy : policy);
	strlist_free(rules->current ? &rules->ports : &ports);
	if (!rules->current)
		return -1;
	rules->policy = policy;
	rules->ports = ports;
	return 1;
}

int rules_load(struct rules *rules, struct error *err)
{
	read_files(rules);
	return adopt(rules, err);
}

int rules_follow(struct rules *rules, struct error *err)
{
	if (read_files(rules)) {
		rules->untried = true;
		return 0;
	}
	return rules->untried ? adopt(rules, err) : 0;
}

void rules_free(struct rules *rules)
{
	files_free(&rules->seen);
	strlist_free(&rules->ports);
	policy_destroy(rules->policy);
}
