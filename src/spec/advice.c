#include "spec/advice.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/yaml.h"
#include "source/source.h"

/* A name that differs from a common one in more characters is assumed to be another counter. */
enum { MOST_MISTYPED = 3 };

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static bool is_mistyped(const char *name, const char *common)
{
	size_t a = strlen(name), b = strlen(common), start = 0;

	if (text_equal(name, common))
		return false;
	while (start < a && start < b && same_letter(name[start], common[start]))
		start++;
	while (start < a && start < b && same_letter(name[a - 1], common[b - 1])) {
		a--;
		b--;
	}
	return MAX(a, b) - start <= MOST_MISTYPED;
}

static const char *nearest_common_counter(const char *name)
{
	const char *nearest[SOURCE_COUNT + 1] = {0};
	size_t count = 0;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (source_schemas[id]->common_counters)
			nearest[count++] = text_nearest(name, source_schemas[id]->common_counters);
	return text_nearest(name, nearest);
}

static bool has_odd_name(const struct spec_counter *counter, struct error *advice)
{
	const char *nearest = nearest_common_counter(counter->name);

	if (!is_mistyped(counter->name, nearest))
		return false;
	error_set(advice, "is watched only on a port that has such a counter; did you mean '%s'?",
		  nearest);
	return true;
}

static bool has_swapped_rates(const struct spec_counter *counter, struct error *advice)
{
	const struct spec_threshold *warning = &counter->warning, *critical = &counter->critical;

	if (warning->state != THRESHOLD_SET || critical->state != THRESHOLD_SET ||
	    warning->count <= critical->count || warning->per_second <= critical->per_second)
		return false;
	error_set(advice, "it turns critical before it warns; swap the two rates");
	return true;
}

static bool only_selects(const struct spec_group *group, struct error *advice)
{
	if (group->count != UNKNOWN)
		return false;
	for (size_t i = 0; i < group->ports.count; i++)
		if (!group->ports.items[i].is_glob)
			return false;
	error_set(advice, "only selects ports, so one that is down or missing goes unnoticed; add "
			  "'count', or name the ports");
	return true;
}

static int warn(const struct yaml *map, const char *key, struct error *advice,
		struct strlist *warnings)
{
	const struct yaml *node = yaml_get(map, key);

	if (node)
		yaml_blame(node, advice);
	return strlist_has(warnings, advice->text) ? 0 : strlist_add(warnings, advice->text);
}

static int advise(const struct spec *spec, struct strlist *warnings, struct error *err)
{
	const struct yaml *groups = yaml_get(spec->tree, "groups");
	const struct yaml *counters = yaml_get(spec->tree, "counters");
	struct error advice;
	int rc = 0;

	for (size_t i = 0; i < spec->warnings.count; i++)
		if (!strlist_has(warnings, spec->warnings.items[i]))
			rc |= strlist_add(warnings, spec->warnings.items[i]);
	for (size_t i = 0; i < spec->group_count; i++)
		if (only_selects(&spec->groups[i], &advice))
			rc |= warn(groups, spec->groups[i].name, &advice, warnings);
	for (size_t i = 0; i < spec->counter_count; i++)
		if (has_odd_name(&spec->counters[i], &advice) ||
		    has_swapped_rates(&spec->counters[i], &advice))
			rc |= warn(counters, spec->counters[i].name, &advice, warnings);
	return rc < 0 ? error_no_memory(err) : 0;
}

int spec_advise(const struct spec_texts *texts, struct strlist *warnings, struct error *err)
{
	struct spec_variants variants = {0};
	int rc = spec_compile_variants(texts, &variants, err);

	for (size_t i = 0; rc == 0 && i < variants.count; i++)
		rc = advise(variants.items[i], warnings, err);
	spec_variants_free(&variants);
	return rc;
}
