#include "spec/spec.h"

#include <stdlib.h>

#include "base/text.h"
#include "source/source.h"
#include "spec/values.h"

static void free_group(struct spec_group *group)
{
	free(group->ports.items);
	spec_versions_free(&group->firmware);
	strlist_free(&group->boards);
}

void spec_destroy(struct spec *spec)
{
	if (!spec)
		return;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		if (spec->sections[id] && source_schemas[id]->free_section)
			source_schemas[id]->free_section(spec->sections[id]);
		free(spec->sections[id]);
	}
	for (size_t i = 0; i < spec->group_count; i++)
		free_group(&spec->groups[i]);
	free(spec->groups);
	free(spec->ignore.items);
	free(spec->counters);
	free(spec->severities);
	strlist_free(&spec->warnings);
	yaml_destroy(spec->tree);
	free(spec);
}

bool spec_is_empty(const struct spec *spec)
{
	return !spec || spec->tree->count <= 1;
}

int64_t spec_boot_grace(const struct spec *spec)
{
	return spec ? spec->boot_grace : SPEC_DEFAULT_BOOT_GRACE;
}

const void *spec_section(const struct spec *spec, enum source_id source)
{
	return spec ? spec->sections[source] : source_schemas[source]->default_section;
}

const struct spec_group *spec_group(const struct spec *spec, const char *name)
{
	for (size_t i = 0; spec && i < spec->group_count; i++)
		if (text_equal(spec->groups[i].name, name))
			return &spec->groups[i];
	return NULL;
}

const struct spec_counter *spec_counter(const struct spec *spec, const char *name)
{
	for (size_t i = 0; spec && i < spec->counter_count; i++)
		if (text_equal(spec->counters[i].name, name))
			return &spec->counters[i];
	return NULL;
}

int spec_severity(const struct spec *spec, const struct code *code)
{
	for (size_t i = 0; spec && i < spec->severity_count; i++)
		if (spec->severities[i].code == code)
			return (int)spec->severities[i].severity;
	return UNKNOWN;
}
