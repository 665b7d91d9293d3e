#include "spec/spec.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/yaml.h"

void spec_destroy(struct spec *spec)
{
	if (!spec)
		return;
	for (size_t i = 0; i < spec->group_count; i++) {
		free(spec->groups[i].ports.items);
		strlist_free(&spec->groups[i].firmware.allowed);
		strlist_free(&spec->groups[i].boards);
	}
	for (size_t i = 0; i < spec->module_count; i++)
		strlist_free(&spec->modules[i].version.allowed);
	free(spec->groups);
	free(spec->ignore.items);
	free(spec->modules);
	strlist_free(&spec->module_names);
	free(spec->counters);
	free(spec->xids);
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

struct spec_flap spec_flap(const struct spec *spec)
{
	return spec ? spec->flap : SPEC_DEFAULT_FLAP;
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

const struct spec_xid *spec_xid(const struct spec *spec, const struct code *code, int number)
{
	for (size_t i = 0; spec && i < spec->xid_count; i++)
		if (spec->xids[i].code == code && spec->xids[i].number == number)
			return &spec->xids[i];
	return NULL;
}

int spec_severity(const struct spec *spec, const struct code *code)
{
	for (size_t i = 0; spec && i < spec->severity_count; i++)
		if (spec->severities[i].code == code)
			return (int)spec->severities[i].severity;
	return UNKNOWN;
}
