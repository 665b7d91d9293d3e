/* Writes a checked document as YAML or JSON. Values keep their spelling, and get a type. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/internal.h"

enum { ORIGIN_COLUMN = 40 };

enum type { AS_TEXT, AS_NUMBER, AS_BOOL };

/* Where a node is in the document. The tree holds only text, so its key tells a value's type. */
struct place {
	const struct key_list *keys;
	const char *parent;	    /* the top-level map, such as "gpus", until `key` is found */
	const struct spec_key *key; /* the key whose value holds the node */
	enum type type;
	int depth;
};

static bool is_listed(const char *const *names, const char *name)
{
	return names && name_index(names, name) >= 0;
}

static struct place place_of(const struct yaml *node, struct place above)
{
	struct place place = above;

	place.depth++;
	if (!node->key)
		return place;
	if (!place.key) {
		place.key = key_find(place.keys, above.parent, node->key);
		place.parent = node->key;
	}
	if (place.key && is_listed(place.key->numbers, node->key))
		place.type = AS_NUMBER;
	else if (place.key && is_listed(place.key->booleans, node->key))
		place.type = AS_BOOL;
	else
		place.type = AS_TEXT;
	return place;
}

static bool is_number(const struct yaml *node, enum type type, double *number)
{
	static const struct unit bare[] = {{"", 1}, {0}};

	return type == AS_NUMBER && units_scaled(node->text, bare, number) == 0 && *number < 1e15;
}

static bool is_bool(const struct yaml *node, enum type type, bool *value)
{
	return type == AS_BOOL && units_bool(node->text, value, NULL) == 0;
}

static json_t *scalar_to_json(const struct yaml *node, enum type type)
{
	double number;
	bool value;

	if (is_number(node, type, &number))
		return number == (double)(json_int_t)number ? json_integer((json_int_t)number)
							    : json_real(number);
	return is_bool(node, type, &value) ? json_boolean(value) : json_string(node->text);
}

static json_t *to_json(const struct yaml *node, struct place place)
{
	json_t *json;

	if (node->text)
		return scalar_to_json(node, place.type);
	json = node->type == YAML_MAP ? json_object() : json_array();
	for (size_t i = 0; json && i < node->count; i++) {
		const struct yaml *item = node->items[i];
		json_t *value = to_json(item, place_of(item, place));

		if ((node->type == YAML_MAP ? json_object_set_new(json, item->key, value)
					    : json_array_append_new(json, value)) < 0) {
			json_decref(json);
			return NULL;
		}
	}
	return json;
}

json_t *spec_to_json(const struct spec *spec)
{
	struct key_list keys;

	key_list_fill(&keys);
	return to_json(spec->tree, (struct place){.keys = &keys});
}

/*
 * Whether the text needs no quotes: it is a name, or a number with a unit, that YAML 1.1 does not
 * read as a number, a boolean or null.
 */
static bool is_plain(const char *text)
{
	struct yaml node = {.type = YAML_SCALAR, .text = (char *)text};
	const char *past_digits = text + strspn(text, DIGITS);

	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_./-", *at))
			return false;
	if (past_digits != text)
		return *past_digits && strchr("smhdwGK/", *past_digits);
	return isalpha((unsigned char)text[0]) &&
	       !spec_is_word(&node, "null|true|false|yes|no|on|off|y|n");
}

/* JSON's quoting is not enough: YAML refuses more characters, and takes some as line breaks. */
static void write_quoted(const char *text, struct buf *out)
{
	buf_putc(out, '"');
	for (size_t len; *text; text += len) {
		unsigned code = (unsigned char)*text;

		if (!(len = text_char_length(text))) {
			code = '?';
			len = 1;
		}
		for (size_t i = 1; i < len; i++)
			code = (i == 1 ? code & 0x7fU >> len : code) << 6 | (text[i] & 0x3fU);
		if (code < ' ' || code > '~')
			buf_printf(out, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
		else
			buf_printf(out, "%s%c", code == '"' || code == '\\' ? "\\" : "", (int)code);
	}
	buf_putc(out, '"');
}

void spec_write_text(const char *text, struct buf *out)
{
	if (is_plain(text))
		buf_puts(out, text);
	else
		write_quoted(text, out);
}

/* Writes any value except a non-empty map, on one line. */
static void write_value(const struct yaml *node, enum type type, struct buf *out)
{
	double number;
	bool value;

	if (node->type == YAML_NULL) {
		buf_puts(out, node->text);
	} else if (node->type == YAML_MAP) {
		buf_puts(out, "{}");
	} else if (node->type == YAML_LIST) {
		buf_putc(out, '[');
		for (size_t i = 0; i < node->count; i++) {
			buf_puts(out, i ? ", " : "");
			write_value(node->items[i], type, out);
		}
		buf_putc(out, ']');
	} else if (is_number(node, type, &number) && (number >= 0.001 || number == 0)) {
		buf_printf(out, "%.15g", number);
	} else if (is_bool(node, type, &value)) {
		buf_puts(out, value ? "true" : "false");
	} else {
		spec_write_text(node->text, out);
	}
}

static void write_origin(const struct yaml *node, size_t column, struct buf *out)
{
	if (!node->file[0])
		return;
	buf_printf(out, "%*s# ", column + 2 < ORIGIN_COLUMN ? ORIGIN_COLUMN - (int)column : 2, "");
	buf_clean(out, node->file);
	buf_printf(out, ":%u", node->line);
}

static void write_map(const struct yaml *map, struct place above, bool origins, struct buf *out)
{
	for (size_t i = 0; i < map->count; i++) {
		const struct yaml *node = map->items[i];
		struct place place = place_of(node, above);
		size_t start = out->len;

		buf_printf(out, "%*s", 2 * above.depth, "");
		spec_write_text(node->key, out);
		if (node->type == YAML_MAP && node->count) {
			buf_puts(out, ":\n");
			write_map(node, place, origins, out);
			continue;
		}
		buf_puts(out, ": ");
		write_value(node, place.type, out);
		if (origins)
			write_origin(node, out->len - start, out);
		buf_putc(out, '\n');
	}
}

void write_document(const struct yaml *document, bool origins, struct buf *out)
{
	struct key_list keys;

	key_list_fill(&keys);
	write_map(document, (struct place){.keys = &keys}, origins, out);
}

void spec_to_yaml(const struct spec *spec, bool origins, struct buf *out)
{
	write_document(spec->tree, origins, out);
}
