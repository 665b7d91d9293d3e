/* Turns one document into a spec, by handing each key's value to its owner. */
#include <stdlib.h>
#include <string.h>

#include "source/source.h"
#include "spec/internal.h"

static int parse_entries(const struct yaml *map, spec_parse_fn *parse_entry, void *section,
			 struct error *err)
{
	if (yaml_map(map, NULL, err) < 0)
		return -1;
	if (map->count > MOST_ENTRIES)
		return yaml_error(map, err, "more entries than the limit of %d", MOST_ENTRIES);
	for (size_t i = 0; i < map->count; i++) {
		const struct yaml *entry = map->items[i];

		/* A name without a value asks for nothing, which its author seldom intends. */
		if (entry->type == YAML_NULL && !entry->text[0])
			return yaml_error(entry, err,
					  "has no value; give it one, or write null to remove it");
		if (entry->type != YAML_NULL && parse_entry(entry, section, err) < 0)
			return -1;
	}
	return 0;
}

static int parse_key(const struct listed_key *listed, const struct yaml *document,
		     struct spec *spec, struct error *err)
{
	const struct spec_key *key = listed->key;
	const struct yaml *value = key_value(key, document);
	void *section = listed->owner == OWNER_SHARED ? spec : spec->sections[listed->owner];

	if (value && key->parse_entry)
		return parse_entries(value, key->parse_entry, section, err);
	return value && key->parse ? key->parse(value, section, err) : 0;
}

/* Refuses unknown keys in the map `parent`, or at the top level for NULL. */
static int check_names(const struct key_list *keys, const struct yaml *document, const char *parent,
		       struct error *err)
{
	const char *names[MOST_KEYS + 1];

	key_names(keys, parent, names);
	return yaml_map(parent ? yaml_get(document, parent) : document, names, err);
}

static int parse_keys(const struct yaml *document, struct spec *spec, struct error *err)
{
	struct key_list keys;

	key_list_fill(&keys);
	/* Check the version first, so that the keys of a newer format are not reported as typos. */
	if (yaml_version(document, err) < 0 || check_names(&keys, document, NULL, err) < 0)
		return -1;
	for (size_t i = 0; i < keys.count; i++) {
		const char *parent = keys.items[i].key->parent;

		if ((parent && check_names(&keys, document, parent, err) < 0) ||
		    parse_key(&keys.items[i], document, spec, err) < 0)
			return -1;
	}
	spec->gpus.set = yaml_get(document, "gpus") != NULL;
	return 0;
}

static int set_defaults(struct spec *spec, struct error *err)
{
	spec->selector_room = MOST_SELECTORS;
	spec->gpus.count = UNKNOWN;
	spec->boot_grace = SPEC_DEFAULT_BOOT_GRACE;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const struct source_schema *schema = source_schemas[id];

		if (!schema->keys)
			continue;
		if (!(spec->sections[id] = malloc(schema->section_size)))
			return error_no_memory(err);
		memcpy(spec->sections[id], schema->default_section, schema->section_size);
	}
	return 0;
}

struct spec *parse_document(const struct yaml *document, struct error *err)
{
	struct spec *spec = calloc(1, sizeof *spec);

	if (!spec) {
		error_no_memory(err);
		return NULL;
	}
	if (set_defaults(spec, err) == 0 && parse_keys(document, spec, err) == 0)
		return spec;
	spec_destroy(spec);
	return NULL;
}
