#include "spec/changes.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/yaml_diff.h"
#include "spec/internal.h"

/* An explicit "null" counts as a value, because it removes what an earlier layer set. */
static bool has_value(const struct yaml *node)
{
	if (node->type == YAML_NULL)
		return node->text[0] != '\0';
	for (size_t i = 0; node->type == YAML_MAP && i < node->count; i++)
		if (has_value(node->items[i]))
			return true;
	return node->type != YAML_MAP || !node->count;
}

/* A document that is not a map counts as content, so that compiling it reports the error. */
static bool says_something(const struct yaml *document)
{
	if (document->type != YAML_MAP || (document->count == 1 && yaml_get(document, "version")))
		return true;
	for (size_t i = 0; i < document->count; i++)
		if (name_index(TEXTS("version", "match"), document->items[i]->key) < 0 &&
		    has_value(document->items[i]))
			return true;
	return false;
}

bool spec_text_says_nothing(const char *text, size_t len)
{
	struct yaml *documents = yaml_parse(text, len, "", NULL);
	bool nothing = documents != NULL;

	for (size_t i = 0; nothing && i < documents->count; i++)
		nothing = !says_something(documents->items[i]);
	yaml_destroy(documents);
	return nothing;
}

/* Whether one of two dotted paths is the other, or lies inside it. */
static bool paths_overlap(const char *a, const char *b)
{
	size_t len = MIN(strlen(a), strlen(b));

	return strncmp(a, b, len) == 0 && (!a[len] || a[len] == '.') && (!b[len] || b[len] == '.');
}

/* Whether less is judged without the value at `path`. Some values only adjust a default. */
static bool asks_something(const char *path)
{
	struct key_list keys;

	if (text_glob("groups.*.severity", path))
		return false;
	key_list_fill(&keys);
	for (size_t i = 0; i < keys.count; i++) {
		const struct spec_key *key = keys.items[i].key;
		char own[KEY_PATH_SIZE];

		key_path(key, own);
		if (!key->only_tunes && paths_overlap(own, path))
			return true;
	}
	return false;
}

static int note_dropped(void *list, const char *path, const struct yaml *before,
			const struct yaml *after)
{
	char name[256];
	int rc = 0;

	if (after || !asks_something(path))
		return 0;
	if (!text_equal(path, "groups"))
		return json_array_append_new(list, json_text(path));
	for (size_t i = 0; i < before->count; i++) {
		TEXT_FORMAT(name, "%s.%s", path, before->items[i]->key);
		rc |= json_array_append_new(list, json_text(name));
	}
	return rc;
}

/*
 * Finds ports that a shorter `ports` or a longer `ignore` takes out of their group, which drops no
 * key. A group that is gone altogether has been listed already.
 */
static int note_ports(json_t *list, const struct spec *before, const struct spec *after,
		      const struct snapshot *node, const struct device *device)
{
	int rc = 0;

	for (size_t i = 0; i < device->port_count; i++) {
		const struct port *port = &device->ports[i];
		const struct spec_group *group = spec_group_of(before, node, device, port);

		if (group && spec_group(after, group->name) &&
		    !spec_group_of(after, node, device, port))
			rc |= json_array_append_new(list, json_text(port->name));
	}
	return rc;
}

json_t *spec_unjudged(const struct spec *before, const struct spec *after,
		      const struct snapshot *node)
{
	json_t *list = json_array();
	int rc = yaml_diff(before ? before->tree : NULL, after ? after->tree : NULL, note_dropped,
			   list);

	for (size_t i = 0; node && i < node->device_count; i++)
		rc |= note_ports(list, before, after, node, &node->devices[i]);
	return json_unless_failed(list, rc);
}

/* Returns JSON's null for a value that was removed. */
static json_t *value_text(const struct yaml *node)
{
	struct buf text = {0};
	json_t *json;

	if (node && node->type == YAML_MAP)
		buf_puts(&text, "{...}");
	for (size_t i = 0; node && node->type == YAML_LIST && i < node->count; i++)
		buf_printf(&text, "%s%s", i ? ", " : "[",
			   node->items[i]->text ? node->items[i]->text : "...");
	if (node && node->type == YAML_LIST)
		buf_puts(&text, node->count ? "]" : "[]");
	if (node && node->type == YAML_SCALAR)
		buf_puts(&text, node->text);
	json = text.failed ? NULL : json_text(text.data);
	buf_free(&text);
	return json;
}

static int note_overridden(void *list, const char *path, const struct yaml *in_file,
			   const struct yaml *in_force)
{
	if (!in_file)
		return 0;
	return json_array_append_new(
		list, json_pack("{s:o, s:o, s:i, s:o, s:o}", "key", json_text(path), "file",
				json_text(in_file->file), "line", (int)in_file->line, "value",
				value_text(in_file), "pushed", value_text(in_force)));
}

json_t *spec_overridden(const struct spec_texts *texts, const struct spec *merged,
			const struct snapshot *node)
{
	struct spec_texts files = *texts;
	struct spec *of_files = NULL;
	json_t *list = json_array();
	struct error err;
	int rc = 0;

	if (merged && spec_texts_pushed(texts)) {
		files.count--;
		spec_compile(&files, node->hostname, node->product, &of_files, &err);
	}
	if (of_files)
		rc = yaml_diff(of_files->tree, merged->tree, note_overridden, list);
	spec_destroy(of_files);
	return json_unless_failed(list, rc);
}
