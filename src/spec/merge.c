/* Layers are merged as trees, so that each value keeps the file and line that it came from. */
#include "base/array.h"
#include "base/text.h"
#include "spec/internal.h"

/* The key's index in the map, or the map's length if the key is absent. */
static size_t find_key(const struct yaml *map, const char *key)
{
	size_t i = 0;

	while (i < map->count && !text_equal(map->items[i]->key, key))
		i++;
	return i;
}

/* A key without a value, as when the lines under it are commented out, removes nothing. */
static bool is_removal(const struct yaml *node)
{
	return node->type == YAML_NULL && node->text[0];
}

bool merge_removes(const struct yaml *map, const char *key)
{
	size_t at;

	if (!map || map->type != YAML_MAP)
		return false;
	at = find_key(map, key);
	return at < map->count && is_removal(map->items[at]);
}

/* A map is copied without its entries. The caller then merges those in. */
static int put_copy(struct yaml *map, size_t at, const struct yaml *node, struct error *err)
{
	struct yaml shell = *node, *copy;

	if (at == MOST_ENTRIES)
		return yaml_error(node, err, "more entries than the limit of %d", MOST_ENTRIES);
	if (shell.type == YAML_MAP)
		shell.count = 0;
	if (!(copy = yaml_copy(&shell)))
		return error_no_memory(err);
	if (at == map->count)
		return yaml_append(map, copy) < 0 ? error_no_memory(err) : 0;
	yaml_destroy(map->items[at]);
	map->items[at] = copy;
	return 0;
}

static int merge_key(struct yaml *into, const struct yaml *node, struct error *err)
{
	size_t at = find_key(into, node->key);
	bool present = at < into->count;

	if (node->type == YAML_NULL) {
		if (present && is_removal(node)) {
			yaml_destroy(into->items[at]);
			ARRAY_REMOVE(into->items, into->count, at);
		}
		return 0;
	}
	if (!(present && node->type == YAML_MAP && into->items[at]->type == YAML_MAP) &&
	    put_copy(into, at, node, err) < 0)
		return -1;
	return node->type == YAML_MAP ? merge_maps(into->items[at], node, err) : 0;
}

int merge_maps(struct yaml *into, const struct yaml *from, struct error *err)
{
	for (size_t i = 0; i < from->count; i++)
		if (merge_key(into, from->items[i], err) < 0)
			return -1;
	return 0;
}
