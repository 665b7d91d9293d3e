/* Each function moves `*at` past what it has read, or returns NULL if that is not plain. */
#include "fleet/plain_json.h"

#include <string.h>

#define MOST_DEPTH 16
#define MOST_DIGITS 18 /* these cannot overflow */
#define LONGEST_KEY 63

static json_t *parse_value(const char **at, int depth);

static bool take(const char **at, char c)
{
	return **at == c && ++*at;
}

static bool take_word(const char **at, const char *word)
{
	return strncmp(*at, word, strlen(word)) == 0 && (*at += strlen(word));
}

/* Returns the start of the string's contents. */
static const char *take_string(const char **at, size_t *len)
{
	const char *start = *at + 1, *end = start;

	if (**at != '"')
		return NULL;
	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	*len = (size_t)(end - start);
	*at = end;
	return take(at, '"') ? start : NULL;
}

static json_t *parse_integer(const char **at)
{
	const bool negative = take(at, '-');
	const char *start = *at;
	json_int_t value = 0;

	while (**at >= '0' && **at <= '9' && *at - start < MOST_DIGITS)
		value = value * 10 + (*(*at)++ - '0');
	if (*at == start || (*start == '0' && *at - start > 1))
		return NULL;
	return json_integer(negative ? -value : value);
}

static int add_member(const char **at, json_t *object, int depth)
{
	char key[LONGEST_KEY + 1];
	size_t len;
	const char *name = take_string(at, &len);

	if (!name || len > LONGEST_KEY || !take(at, ':'))
		return -1;
	memcpy(key, name, len);
	key[len] = '\0';
	return json_object_set_new_nocheck(object, key, parse_value(at, depth));
}

/* Takes the new object or array. */
static json_t *parse_items(const char **at, json_t *items, char closer, int depth)
{
	int rc;

	if (take(at, closer))
		return items;
	do
		rc = closer == '}' ? add_member(at, items, depth)
				   : json_array_append_new(items, parse_value(at, depth));
	while (rc == 0 && take(at, ','));
	return json_unless_failed(items, rc == 0 && take(at, closer) ? 0 : -1);
}

static json_t *parse_value(const char **at, int depth)
{
	const char *text;
	size_t len;

	if (**at == '"')
		return (text = take_string(at, &len)) ? json_stringn_nocheck(text, len) : NULL;
	if (depth < MOST_DEPTH && take(at, '{'))
		return parse_items(at, json_object(), '}', depth + 1);
	if (depth < MOST_DEPTH && take(at, '['))
		return parse_items(at, json_array(), ']', depth + 1);
	if (**at <= '9')
		return parse_integer(at);
	if (take_word(at, "null"))
		return json_null();
	if (take_word(at, "true"))
		return json_true();
	return take_word(at, "false") ? json_false() : NULL;
}

json_t *plain_json_parse(const char *text, size_t len)
{
	const char *at = text;
	json_t *value = parse_value(&at, 0);

	if (value && at == text + len)
		return value;
	json_decref(value);
	return json_parse(text, len, NULL);
}
