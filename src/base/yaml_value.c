/* Converts nodes of the tree to typed values. */
#include "base/yaml.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

/* The parser's warning about a node is the likely cause of an error in that node. */
static int append_cause(const struct yaml *node, struct error *err)
{
	if (err && node->warnings.count)
		TEXT_APPEND(err->text, " (%s)", node->warnings.items[0]);
	return -1;
}

int yaml_blame(const struct yaml *node, struct error *err)
{
	append_cause(node, err);
	if (node->key)
		error_prefix(err, "%.80s", node->key);
	return error_prefix(err, "%s:%u", node->file, node->line);
}

int yaml_error(const struct yaml *node, struct error *err, const char *format, ...)
{
	char message[sizeof err->text];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	error_set(err, "%s", message);
	return yaml_blame(node, err);
}

static bool absent(const struct yaml *node)
{
	return !node || node->type == YAML_NULL;
}

const struct yaml *yaml_get(const struct yaml *map, const char *key)
{
	for (size_t i = 0; map && map->type == YAML_MAP && i < map->count; i++)
		if (text_equal(map->items[i]->key, key))
			return absent(map->items[i]) ? NULL : map->items[i];
	return NULL;
}

static bool is_known(const char *key, const char *const *known)
{
	while (*known && !text_equal(*known, key))
		known++;
	return *known;
}

int yaml_map(const struct yaml *node, const char *const *known, struct error *err)
{
	if (absent(node))
		return 0;
	if (node->type == YAML_LIST)
		return yaml_error(node, err, "expected 'key: value' pairs, saw a list");
	if (node->type == YAML_SCALAR)
		return yaml_error(node, err, "expected 'key: value' pairs, saw '%.80s'%s",
				  node->text,
				  strchr(node->text, ':') ? "; put a space after the colon" : "");
	for (size_t i = 0; known && i < node->count; i++) {
		const struct yaml *item = node->items[i];

		if (is_known(item->key, known))
			continue;
		error_set(err, "%s:%u: unknown key '%.80s'; did you mean '%s'?", item->file,
			  item->line, item->key, text_nearest(item->key, known));
		return append_cause(item, err);
	}
	return 0;
}

int yaml_version(const struct yaml *map, struct error *err)
{
	const struct yaml *node = yaml_get(map, "version");
	int64_t version = 1;

	if (yaml_integer(node, 0, 1000000, &version, err) < 0)
		return -1;
	if (version != 1)
		return yaml_error(node, err,
				  "expected 1, saw %s; upgrade Ripstop to read this file",
				  node->text);
	return 0;
}

size_t yaml_count(const struct yaml *node)
{
	if (absent(node))
		return 0;
	return node->type == YAML_LIST ? node->count : 1;
}

const struct yaml *yaml_item(const struct yaml *node, size_t index)
{
	return node->type == YAML_LIST ? node->items[index] : node;
}

int yaml_string(const struct yaml *node, const char **text, struct error *err)
{
	if (absent(node))
		return 0;
	if (node->type != YAML_SCALAR)
		return yaml_error(node, err, "expected a single value, saw %s",
				  node->type == YAML_LIST ? "a list" : "'key: value' pairs");
	*text = node->text;
	return 0;
}

/* 1 if the node has text to parse, 0 if it is absent, -1 if it is of another type. */
static int scalar(const struct yaml *node, struct error *err)
{
	const char *text = NULL;

	return yaml_string(node, &text, err) < 0 ? -1 : text != NULL;
}

int yaml_text(const struct yaml *node, char *text, size_t size, struct error *err)
{
	int rc = scalar(node, err);

	if (rc <= 0)
		return rc;
	if (!text_copy(text, size, node->text))
		return yaml_error(node, err, "longer than the limit of %zu bytes", size - 1);
	return 0;
}

int yaml_strings(const struct yaml *node, struct strlist *texts, struct error *err)
{
	for (size_t i = 0; i < yaml_count(node); i++) {
		const char *text = NULL;

		if (yaml_string(yaml_item(node, i), &text, err) < 0)
			return -1;
		if (!text) {
			yaml_error(node, err, "item %zu of the list is empty", i + 1);
			return append_cause(yaml_item(node, i), err);
		}
		if (strlist_add(texts, text) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int yaml_bool(const struct yaml *node, bool *value, struct error *err)
{
	int rc = scalar(node, err);

	if (rc <= 0)
		return rc;
	return units_bool(node->text, value, err) < 0 ? yaml_blame(node, err) : 0;
}

int yaml_integer(const struct yaml *node, int64_t min, int64_t max, int64_t *value,
		 struct error *err)
{
	int rc = scalar(node, err);

	if (rc <= 0)
		return rc;
	return units_integer(node->text, min, max, value, err) < 0 ? yaml_blame(node, err) : 0;
}

int yaml_duration(const struct yaml *node, int64_t min, int64_t *ms, struct error *err)
{
	int rc = scalar(node, err);

	if (rc <= 0)
		return rc;
	if (units_duration(node->text, ms, err) < 0)
		return yaml_blame(node, err);
	if (units_may_mean_months(node->text))
		yaml_warn(
			node,
			"'%.40s' is read as minutes, not months; write m for minutes, or d for days",
			node->text);
	if (*ms < min)
		return yaml_error(node, err, "expected at least %s, saw '%s'",
				  units_format_duration(min).text, node->text);
	return 0;
}

int yaml_size(const struct yaml *node, int64_t *bytes, struct error *err)
{
	int rc = scalar(node, err);

	if (rc <= 0)
		return rc;
	return units_size(node->text, bytes, err) < 0 ? yaml_blame(node, err) : 0;
}

int yaml_percent(const struct yaml *node, double *percent, struct error *err)
{
	int rc = scalar(node, err);

	if (rc <= 0)
		return rc;
	if (units_percent(node->text, percent, err) < 0)
		return yaml_blame(node, err);
	if (*percent > 0 && !strchr(node->text, '%'))
		yaml_warn(node,
			  "is read as %g%%, and not as a count or a fraction; write the %% sign",
			  *percent);
	return 0;
}

int yaml_choice(const struct yaml *node, const char *const *choices, int *index, struct error *err)
{
	char word[96], all[256] = "";
	int rc = scalar(node, err);

	if (rc <= 0)
		return rc;
	TEXT_SET(word, node->text);
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(choices[i], text_trim(word)) == 0) {
			*index = i;
			return 0;
		}
		TEXT_APPEND(all, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	return yaml_error(node, err, "expected %s, saw '%s'", all, word);
}
