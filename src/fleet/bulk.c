/*
 * jansson reads a character at a time, and allocates twice for each string. This reads only the
 * compact form that agents write, and makes one value of all equal strings, numbers and flat lists.
 * jansson gets each value that is not plain, and the whole text if anything else is amiss. So it
 * still decides what is valid, and words the errors.
 */
#include "fleet/bulk.h"

#include <string.h>

#define MOST_DEPTH 32
#define LONGEST_SHARED 64
#define LONGEST_INTEGER 18 /* digits that cannot overflow */
#define SHARED 1024

struct shared {
	const char *text;
	size_t len;
	json_t *value;
};

struct parser {
	const char *at;
	struct shared shared[SHARED]; /* by a hash of the text; a new value replaces the old */
};

static json_t *parse_value(struct parser *parser, int depth);

static bool accept(struct parser *parser, char expected)
{
	bool found = *parser->at == expected;

	parser->at += found;
	return found;
}

/* Past the characters that stand for themselves in a string. */
static const char *past_plain(const char *at)
{
	while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
		at++;
	return at;
}

static size_t measure_string(const char *text)
{
	const char *at = past_plain(text + 1);

	for (; *at && *at != '"'; at++)
		at += *at == '\\' && at[1];
	return (size_t)(at - text) + (*at == '"');
}

/* The length of a value that holds no object and no list, or 0. It is only a guess for a list. */
static size_t measure_flat(const char *text)
{
	size_t len = 1;

	if (*text == '"')
		return measure_string(text);
	if (*text != '[')
		return strcspn(text, ",]}{");
	while (len < LONGEST_SHARED && text[len] && text[len] != ']' && text[len] != '[' &&
	       text[len] != '{')
		len++;
	return text[len] == ']' ? len + 1 : 0;
}

static json_t *parse_scalar(struct parser *parser, size_t len)
{
	const char *text = parser->at;
	json_int_t number = 0;
	size_t digits = 0;

	parser->at += len;
	if (*text == '"' && past_plain(text + 1) == text + len - 1 && text[len - 1] == '"')
		return json_stringn_nocheck(text + 1, len - 2);
	for (; digits < LONGEST_INTEGER && text[digits] >= '0' && text[digits] <= '9'; digits++)
		number = number * 10 + (text[digits] - '0');
	if (digits && digits == len && (*text != '0' || len == 1))
		return json_integer(number);
	return json_loadb(text, len, JSON_DECODE_ANY, NULL);
}

static json_t *parse_list(struct parser *parser, int depth)
{
	json_t *list = json_array();
	int rc;

	if (accept(parser, ']'))
		return list;
	do
		rc = json_array_append_new(list, parse_value(parser, depth));
	while (rc == 0 && accept(parser, ','));
	return json_unless_failed(list, rc == 0 && accept(parser, ']') ? 0 : -1);
}

static int parse_member(struct parser *parser, json_t *object, int depth)
{
	char key[LONGEST_SHARED];
	size_t len;

	if (!accept(parser, '"') ||
	    (len = (size_t)(past_plain(parser->at) - parser->at)) >= sizeof key)
		return -1;
	memcpy(key, parser->at, len);
	key[len] = '\0';
	parser->at += len;
	if (!accept(parser, '"') || !accept(parser, ':'))
		return -1;
	return json_object_set_new_nocheck(object, key, parse_value(parser, depth));
}

static json_t *parse_object(struct parser *parser, int depth)
{
	json_t *object = json_object();
	int rc;

	if (accept(parser, '}'))
		return object;
	do
		rc = parse_member(parser, object, depth);
	while (rc == 0 && accept(parser, ','));
	return json_unless_failed(object, rc == 0 && accept(parser, '}') ? 0 : -1);
}

static struct shared *place_of(struct parser *parser, size_t len)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < len; i++)
		hash = hash * 33 + (unsigned char)parser->at[i];
	return &parser->shared[hash % SHARED];
}

static json_t *parse_value(struct parser *parser, int depth)
{
	const char *text = parser->at;
	size_t len = measure_flat(text);
	struct shared *place = len && len <= LONGEST_SHARED ? place_of(parser, len) : NULL;
	json_t *value;

	if (place && place->len == len && memcmp(place->text, text, len) == 0) {
		parser->at += len;
		return json_incref(place->value);
	}
	if (depth == MOST_DEPTH)
		return NULL;
	if (accept(parser, '{'))
		return parse_object(parser, depth + 1);
	value = accept(parser, '[') ? parse_list(parser, depth + 1) : parse_scalar(parser, len);
	if (place && value && parser->at == text + len) {
		json_decref(place->value);
		*place = (struct shared){text, len, json_incref(value)};
	}
	return value;
}

json_t *bulk_parse(const char *text, size_t len, struct error *err)
{
	struct parser parser = {text};
	json_t *value = parse_value(&parser, 0);

	for (size_t i = 0; i < SHARED; i++)
		json_decref(parser.shared[i].value);
	accept(&parser, '\n');
	if (value && parser.at == text + len)
		return value;
	json_decref(value);
	return json_parse(text, len, err);
}
