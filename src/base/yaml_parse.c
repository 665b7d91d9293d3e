/* Builds the tree from libyaml's events, so that the limits stop a huge input early. */
#include "base/yaml.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "base/yaml_mistakes.h"

enum { MOST_ANCHORS = 1000, MOST_KEYS = 4096, MOST_EXPANDED_BYTES = 16 << 20 };

struct anchor {
	char *name;
	struct yaml *node;
};

struct parser {
	yaml_parser_t yaml;
	yaml_event_t event;
	const char *text, *file;
	size_t len, nodes, bytes;
	struct anchor *anchors;
	size_t anchor_count;
	bool at_key;
	struct error *err;
};

void yaml_destroy(struct yaml *node)
{
	if (!node)
		return;
	for (size_t i = 0; i < node->count; i++)
		yaml_destroy(node->items[i]);
	free(node->items);
	free(node->key);
	free(node->text);
	free(node->file);
	strlist_free(&node->warnings);
	free(node);
}

int yaml_append(struct yaml *parent, struct yaml *item)
{
	struct yaml **slot = item ? ARRAY_PUSH(parent->items, parent->count) : NULL;

	if (!slot) {
		yaml_destroy(item);
		return -1;
	}
	*slot = item;
	return 0;
}

static struct yaml *create(enum yaml_type type, const char *text, const char *file, unsigned line)
{
	struct yaml *node = calloc(1, sizeof *node);

	if (!node)
		return NULL;
	*node = (struct yaml){.type = type, .line = line, .file = strdup(file)};
	if (!node->file || (text && !(node->text = strdup(text)))) {
		yaml_destroy(node);
		return NULL;
	}
	return node;
}

struct yaml *yaml_copy(const struct yaml *node)
{
	struct yaml *copy = create(node->type, node->text, node->file, node->line);
	bool ok = copy && (!node->key || (copy->key = strdup(node->key))) &&
		  strlist_add_all(&copy->warnings, &node->warnings) == 0;

	for (size_t i = 0; ok && i < node->count; i++)
		ok = yaml_append(copy, yaml_copy(node->items[i])) == 0;
	if (ok)
		return copy;
	yaml_destroy(copy);
	return NULL;
}

static unsigned current_line(const struct parser *p)
{
	return (unsigned)p->event.start_mark.line + 1;
}

static int refuse(struct parser *p, const char *cause)
{
	return error_set(p->err, "%s:%u: %s", p->file, current_line(p), cause);
}

static int syntax_error(struct parser *p)
{
	const yaml_parser_t *yaml = &p->yaml;
	size_t line = yaml->problem_mark.line + 1;

	if (yaml->error == YAML_MEMORY_ERROR || !yaml->problem)
		return error_no_memory(p->err);
	if (yaml->error == YAML_READER_ERROR) {
		line = 1;
		for (size_t i = 0; i < yaml->problem_offset && i < p->len; i++)
			line += p->text[i] == '\n';
		return error_set(p->err, "%s:%zu: %s; save the file as UTF-8 text", p->file, line,
				 yaml->problem);
	}
	error_set(p->err, "%s:%zu: not valid YAML: %s", p->file, line, yaml->problem);
	if (p->err && yaml->context)
		TEXT_APPEND(p->err->text, " (%s, from line %zu)", yaml->context,
			    yaml->context_mark.line + 1);
	if (p->err)
		yaml_append_cause(yaml, p->text, p->len, p->err);
	return -1;
}

static int advance(struct parser *p)
{
	yaml_event_delete(&p->event);
	return yaml_parser_parse(&p->yaml, &p->event) ? 0 : syntax_error(p);
}

static int charge(struct parser *p, const struct yaml *node, int depth)
{
	if (depth > YAML_MAX_DEPTH && node->type >= YAML_LIST)
		return refuse(p, "nested deeper than the limit of 32 levels");
	p->bytes += (node->text ? strlen(node->text) : 0) + (node->key ? strlen(node->key) : 0);
	if (++p->nodes > YAML_MAX_NODES || p->bytes > MOST_EXPANDED_BYTES)
		return refuse(p, "expands past the limit of 100000 values or 16 MiB");
	for (size_t i = 0; i < node->count; i++)
		if (charge(p, node->items[i], depth + 1) < 0)
			return -1;
	return 0;
}

static struct yaml *follow_alias(struct parser *p, int depth)
{
	const char *name = (const char *)p->event.data.alias.anchor;

	for (size_t i = p->anchor_count; i--;) {
		struct yaml *copy;

		if (!text_equal(p->anchors[i].name, name))
			continue;
		if (charge(p, p->anchors[i].node, depth) < 0)
			return NULL;
		if (!(copy = yaml_copy(p->anchors[i].node)))
			error_no_memory(p->err);
		return copy;
	}
	error_set(p->err,
		  "%s:%u: the alias *%.80s has no complete anchor before it; "
		  "put quotes around a value that starts with '*'",
		  p->file, current_line(p), name);
	return NULL;
}

static int remember(struct parser *p, const char *name, const struct yaml *node, int depth)
{
	struct anchor *anchor;

	if (p->anchor_count == MOST_ANCHORS)
		return refuse(p, "more anchors than the limit of 1000");
	if (charge(p, node, depth) < 0)
		return -1;
	if (!(anchor = ARRAY_PUSH(p->anchors, p->anchor_count)))
		return error_no_memory(p->err);
	*anchor = (struct anchor){.name = strdup(name), .node = yaml_copy(node)};
	return anchor->name && anchor->node ? 0 : error_no_memory(p->err);
}

static const struct yaml *find_key(const struct yaml *map, const char *key)
{
	for (size_t i = 0; i < map->count; i++)
		if (text_equal(map->items[i]->key, key))
			return map->items[i];
	return NULL;
}

static struct yaml *parse_node(struct parser *p, int depth);

static int parse_pair(struct parser *p, struct yaml *map, bool in_braces, int depth)
{
	struct yaml *key, *value = NULL;
	const struct yaml *earlier;
	int rc = -1;

	p->at_key = true;
	key = parse_node(p, depth);
	p->at_key = false;
	if (!key)
		return -1;
	if (!key->text)
		refuse(p, "expected a plain word as a key");
	else if (map->count == MOST_KEYS)
		refuse(p, "more keys in one map than the limit of 4096");
	else if ((earlier = find_key(map, key->text)))
		yaml_error(key, p->err, "repeated key '%.80s' (first on line %u); keep one of them",
			   key->text, earlier->line);
	else if (advance(p) == 0 && (value = parse_node(p, depth)))
		rc = yaml_append(map, value) < 0 ? error_no_memory(p->err) : 0;
	if (rc == 0) {
		value->key = key->text;
		value->line = key->line;
		key->text = NULL;
		strlist_add_all(&value->warnings, &key->warnings);
		if (in_braces && value->type == YAML_NULL && !value->text[0] && map->count > 1)
			yaml_warn(value,
				  "has no value; inside braces a comma starts a new key, so put "
				  "quotes around a value that holds one");
	}
	yaml_destroy(key);
	return rc;
}

/* "<<" brings in the keys of other maps that this one does not set itself. */
static int apply_merge_key(struct parser *p, struct yaml *map)
{
	struct yaml *merge = NULL;
	int rc = 0;

	for (size_t i = 0; !merge && i < map->count; i++) {
		if (text_equal(map->items[i]->key, "<<")) {
			merge = map->items[i];
			ARRAY_REMOVE(map->items, map->count, i);
		}
	}
	for (size_t i = 0; rc == 0 && i < yaml_count(merge); i++) {
		const struct yaml *source = yaml_item(merge, i);

		rc = yaml_map(source, NULL, p->err);
		for (size_t j = 0; rc == 0 && j < source->count; j++) {
			if (map->count == MOST_KEYS)
				rc = refuse(p, "more keys in one map than the limit of 4096");
			else if (!find_key(map, source->items[j]->key) &&
				 yaml_append(map, yaml_copy(source->items[j])) < 0)
				rc = error_no_memory(p->err);
		}
	}
	yaml_destroy(merge);
	return rc;
}

static int parse_children(struct parser *p, struct yaml *node, int depth)
{
	bool in_braces = node->type == YAML_MAP &&
			 p->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;

	while (advance(p) == 0) {
		struct yaml *item;

		if (p->event.type == YAML_SEQUENCE_END_EVENT)
			return 0;
		if (p->event.type == YAML_MAPPING_END_EVENT)
			return apply_merge_key(p, node);
		if (node->type == YAML_MAP) {
			if (parse_pair(p, node, in_braces, depth + 1) < 0)
				return -1;
		} else if (!(item = parse_node(p, depth + 1))) {
			return -1;
		} else if (yaml_append(node, item) < 0) {
			return error_no_memory(p->err);
		}
	}
	return -1;
}

static struct yaml *start_node(struct parser *p, const yaml_char_t **anchor)
{
	const yaml_event_t *event = &p->event;
	enum yaml_type type = YAML_MAP;
	const char *text = NULL;
	struct yaml *node;

	if (event->type == YAML_SCALAR_EVENT) {
		bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

		*anchor = event->data.scalar.anchor;
		text = (const char *)event->data.scalar.value;
		if (strlen(text) != event->data.scalar.length) {
			refuse(p, "a value holds a NUL character");
			return NULL;
		}
		type = plain && (!text[0] || text_equal(text, "~") || !strcasecmp(text, "null"))
			       ? YAML_NULL
			       : YAML_SCALAR;
	} else if (event->type == YAML_SEQUENCE_START_EVENT) {
		*anchor = event->data.sequence_start.anchor;
		type = YAML_LIST;
	} else {
		*anchor = event->data.mapping_start.anchor;
	}
	if ((node = create(type, text, p->file, current_line(p))) &&
	    yaml_review(node, event, p->at_key, p->text, p->len) == 0)
		return node;
	yaml_destroy(node);
	error_no_memory(p->err);
	return NULL;
}

/* Parses the node that starts at the current event, and stops at its last event. */
static struct yaml *parse_node(struct parser *p, int depth)
{
	const yaml_char_t *anchor = NULL;
	struct yaml *node;
	char name[256];

	if (p->event.type == YAML_ALIAS_EVENT)
		return follow_alias(p, depth);
	if (!(node = start_node(p, &anchor)))
		return NULL;
	TEXT_SET(name, (const char *)anchor);
	if (charge(p, node, depth) < 0 || (!node->text && parse_children(p, node, depth) < 0) ||
	    (name[0] && remember(p, name, node, depth) < 0)) {
		yaml_destroy(node);
		return NULL;
	}
	return node;
}

static int parse_stream(struct parser *p, struct yaml *documents)
{
	while (advance(p) == 0) {
		struct yaml *document;

		if (p->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (p->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (advance(p) < 0 || !(document = parse_node(p, 1)))
			return -1;
		if (document->type == YAML_NULL) /* a stray "---" */
			yaml_destroy(document);
		else if (yaml_append(documents, document) < 0)
			return error_no_memory(p->err);
	}
	return -1;
}

struct yaml *yaml_parse(const char *text, size_t len, const char *file, struct error *err)
{
	struct parser p = {.text = text, .len = len, .file = file, .err = err};
	struct yaml *documents = create(YAML_LIST, NULL, file, 1);
	int rc;

	if (len > YAML_MAX_BYTES) {
		rc = error_set(err, "%s: larger than the limit of 1 MiB", file);
	} else if (!documents || !yaml_parser_initialize(&p.yaml)) {
		rc = error_no_memory(err);
	} else {
		yaml_parser_set_input_string(&p.yaml, (const unsigned char *)(len ? text : ""),
					     len);
		rc = parse_stream(&p, documents);
		yaml_event_delete(&p.event);
		yaml_parser_delete(&p.yaml);
	}
	for (size_t i = 0; i < p.anchor_count; i++) {
		free(p.anchors[i].name);
		yaml_destroy(p.anchors[i].node);
	}
	free(p.anchors);
	if (rc == 0)
		return documents;
	yaml_destroy(documents);
	return NULL;
}

struct yaml *yaml_parse_config(const char *text, size_t len, const char *file, struct error *err)
{
	struct yaml *documents = yaml_parse(text, len, file, err), *config = NULL;

	if (!documents)
		return NULL;
	if (documents->count == 0) {
		documents->type = YAML_MAP;
		return documents;
	}
	if (documents->count > 1)
		yaml_error(documents->items[1], err, "expected one document, saw a second");
	else if (yaml_map(documents->items[0], NULL, err) == 0 &&
		 yaml_version(documents->items[0], err) == 0)
		config = documents->items[--documents->count];
	yaml_destroy(documents);
	return config;
}

struct yaml *yaml_load_config(const char *path, struct error *err)
{
	struct yaml *config = NULL;
	struct buf text = {0};

	if (file_read(path, YAML_MAX_BYTES, &text, err) == 0) {
		config = yaml_parse_config(buf_text(&text), text.len, path, err);
		errno = EINVAL;
	}
	buf_free(&text);
	return config;
}
