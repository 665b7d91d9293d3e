/* The codes of this source, and the spec's `modules`: the kernel modules that must be loaded. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/kmod/codes.h"
#include "source/kmod/kmod.h"
#include "source/source.h"
#include "spec/key.h"

KMOD_CODES(CODE_DEFINE)
static const struct code *const codes[] = {KMOD_CODES(CODE_ENTRY) NULL};

/* modprobe treats '-' and '_' alike, and sys/module has only '_'. */
static int parse_name(const struct yaml *node, const struct kmod_spec *spec, char name[NAME_SIZE],
		      struct error *err)
{
	if (spec_parse_name(node, name, NAME_SIZE, err) < 0)
		return -1;
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (size_t i = 0; i + 1 < spec->count; i++)
		if (text_equal(spec->modules[i].name, name))
			return yaml_error(node, err, "repeats the module %s; spell it one way",
					  name);
	return 0;
}

static int parse_module(const struct yaml *node, void *section, struct error *err)
{
	struct kmod_spec *spec = section;
	struct kmod_needed *module = ARRAY_PUSH(spec->modules, spec->count);

	if (!module)
		return error_no_memory(err);
	if (parse_name(node, spec, module->name, err) < 0)
		return -1;
	if (spec_is_word(node, "loaded|true|yes|on"))
		return 0;
	if (node->type == YAML_SCALAR && !strpbrk(node->text, DIGITS))
		return yaml_error(node, err,
				  "expected 'loaded' or a version such as \">=24.10\", saw '%.80s'",
				  node->text);
	return spec_parse_versions(node, &module->version, err);
}

/* A sum, because the order of the modules has no meaning. */
static uint64_t digest_modules(uint64_t hash, const void *section)
{
	const struct kmod_spec *spec = section;
	uint64_t sum = 0;

	for (size_t i = 0; i < spec->count; i++)
		sum += spec_digest_versions(spec_digest_text(hash, spec->modules[i].name),
					    &spec->modules[i].version);
	return sum;
}

static void free_section(void *section)
{
	struct kmod_spec *spec = section;

	for (size_t i = 0; i < spec->count; i++)
		spec_versions_free(&spec->modules[i].version);
	free(spec->modules);
}

static const struct spec_key keys[] = {
	{
		.name = "modules",
		.parse_entry = parse_module,
		.digest = digest_modules,
		.v1 = {8, .summed = true}, /* a new key leaves this out */
	},
	{0},
};

/* For `ripstop fleet diff`. */
static int put_traits(const struct traits_sink *sink, json_t *modules)
{
	size_t count = 0;
	const char *name;
	json_t *module;
	int rc = 0;

	json_object_foreach (modules, name, module) {
		const json_t *loaded = json_object_get(module, "loaded");
		const char *version = json_get_text(module, "version");

		if (++count > TRAITS_MOST_PARTS)
			break;
		if (json_is_false(loaded))
			rc |= sink->setting(sink->arg, "module", name, "not loaded");
		else if (json_is_true(loaded))
			rc |= sink->setting(sink->arg, "module", name,
					    version[0] ? version : "loaded");
	}
	return rc;
}

const struct source_schema kmod_schema = {
	.name = "kmod",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct kmod_spec),
	.default_section = &(const struct kmod_spec){0},
	.free_section = free_section,
	.member = "modules",
	.traits = put_traits,
};
