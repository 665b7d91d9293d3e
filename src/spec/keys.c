/* The list of every key that a spec may have: the shared ones, and those of each source. */
#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "source/source.h"
#include "spec/internal.h"

void key_path(const struct spec_key *key, char path[KEY_PATH_SIZE])
{
	text_format(path, KEY_PATH_SIZE, "%s%s%s", key->parent ? key->parent : "",
		    key->parent ? "." : "", key->name);
}

static int position(const struct spec_key *key)
{
	return key->v1.position ? key->v1.position : INT_MAX;
}

/* Newer keys are sorted by path, so that the order of the sources never changes a digest. */
static int compare_keys(const void *left, const void *right)
{
	const struct listed_key *a = left, *b = right;
	char path_a[KEY_PATH_SIZE], path_b[KEY_PATH_SIZE];

	if (position(a->key) != position(b->key))
		return position(a->key) < position(b->key) ? -1 : 1;
	key_path(a->key, path_a);
	key_path(b->key, path_b);
	return strcmp(path_a, path_b);
}

static void add_keys(struct key_list *keys, const struct spec_key *key, int owner)
{
	for (; key && key->name; key++) {
		assert(keys->count < MOST_KEYS);
		assert(!key_find(keys, key->parent, key->name));
		assert(owner == OWNER_SHARED || (key->digest && !key->parse != !key->parse_entry));
		keys->items[keys->count++] = (struct listed_key){key, owner};
	}
}

void key_list_fill(struct key_list *keys)
{
	keys->count = 0;
	add_keys(keys, shared_keys, OWNER_SHARED);
	for (int id = 0; id < SOURCE_COUNT; id++)
		add_keys(keys, source_schemas[id]->keys, id);
	qsort(keys->items, keys->count, sizeof *keys->items, compare_keys);
}

static bool is_in(const struct spec_key *key, const char *parent)
{
	return parent && key->parent ? text_equal(key->parent, parent) : !parent && !key->parent;
}

const struct spec_key *key_find(const struct key_list *keys, const char *parent, const char *name)
{
	for (size_t i = 0; i < keys->count; i++)
		if (is_in(keys->items[i].key, parent) && text_equal(keys->items[i].key->name, name))
			return keys->items[i].key;
	return NULL;
}

void key_names(const struct key_list *keys, const char *parent, const char *names[MOST_KEYS + 1])
{
	for (size_t i = 0; i < keys->count; i++) {
		const struct spec_key *key = keys->items[i].key;

		if (is_in(key, parent))
			*names++ = key->name;
		else if (!parent)
			*names++ = key->parent;
	}
	*names = NULL;
}

const struct yaml *key_value(const struct spec_key *key, const struct yaml *document)
{
	return yaml_get(key->parent ? yaml_get(document, key->parent) : document, key->name);
}
