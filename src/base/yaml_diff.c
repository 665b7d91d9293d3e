#include "base/yaml_diff.h"

#include "base/text.h"

enum { PATH_SIZE = 256 };

static bool is_map(const struct yaml *node)
{
	return node && node->type == YAML_MAP;
}

static int stop(void *arg, const char *path, const struct yaml *before, const struct yaml *after)
{
	return -1;
}

/* A single value equals a list of one, as it does for yaml_count. */
static bool same_value(const struct yaml *a, const struct yaml *b)
{
	if (!a || !b)
		return a == b;
	if (is_map(a) && is_map(b))
		return yaml_diff(a, b, stop, NULL) == 0;
	if (a->type != YAML_LIST && b->type != YAML_LIST)
		return a->type == b->type && text_equal(a->text, b->text);
	if (yaml_count(a) != yaml_count(b))
		return false;
	for (size_t i = 0; i < yaml_count(a); i++)
		if (!same_value(yaml_item(a, i), yaml_item(b, i)))
			return false;
	return true;
}

static int diff_maps(const char *path, const struct yaml *before, const struct yaml *after,
		     yaml_differs *differs, void *arg);

static int diff_key(const char *parent, const char *key, const struct yaml *before,
		    const struct yaml *after, yaml_differs *differs, void *arg)
{
	const struct yaml *old = yaml_get(before, key), *new = yaml_get(after, key);
	char path[PATH_SIZE];

	TEXT_FORMAT(path, "%s%s%s", parent, parent[0] ? "." : "", key);
	if (is_map(old) && is_map(new))
		return diff_maps(path, old, new, differs, arg);
	return same_value(old, new) ? 0 : differs(arg, path, old, new);
}

static int diff_maps(const char *path, const struct yaml *before, const struct yaml *after,
		     yaml_differs *differs, void *arg)
{
	for (size_t i = 0; is_map(before) && i < before->count; i++)
		if (yaml_get(before, before->items[i]->key) &&
		    diff_key(path, before->items[i]->key, before, after, differs, arg) < 0)
			return -1;
	for (size_t i = 0; is_map(after) && i < after->count; i++)
		if (!yaml_get(before, after->items[i]->key) &&
		    diff_key(path, after->items[i]->key, before, after, differs, arg) < 0)
			return -1;
	return 0;
}

int yaml_diff(const struct yaml *before, const struct yaml *after, yaml_differs *differs, void *arg)
{
	return diff_maps("", before, after, differs, arg);
}
