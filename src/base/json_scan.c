#include "base/json_scan.h"

#include <string.h>

#include "base/text.h"

enum { MAX_DEPTH = 32, MAX_DIGITS = 18 };

static const char *past_escape(const char *at)
{
	if (*at != 'u')
		return *at && strchr("\"\\/bfnrt", *at) ? at + 1 : NULL;
	if (strspn(at + 1, DIGITS "abcdefABCDEF") < 4 || text_starts(at, "u0000") || at[1] == 'd' ||
	    at[1] == 'D')
		return NULL;
	return at + 5;
}

/* The bytes that stand for themselves in a string. */
__extension__ static const bool plain[256] = {
	[' ' ... '!'] = true, ['#' ... '['] = true, [']' ... 0x7f] = true};

static const char *past_string(const char *at)
{
	if (*at++ != '"')
		return NULL;
	while (at) {
		unsigned char c;

		while (plain[c = (unsigned char)*at])
			at++;
		if (c == '"')
			return at + 1;
		if (c == '\\')
			at = past_escape(at + 1);
		else
			at = c >= 0x80 && text_char_length(at) ? at + text_char_length(at) : NULL;
	}
	return NULL;
}

static const char *past_digits(const char *at)
{
	size_t len = strspn(at, DIGITS);

	return len && len <= MAX_DIGITS ? at + len : NULL;
}

static const char *past_scalar(const char *at)
{
	if (*at == '"')
		return past_string(at);
	if (*at == 'n' || *at == 't')
		return text_starts(at, "null") || text_starts(at, "true") ? at + 4 : NULL;
	if (*at == 'f')
		return text_starts(at, "false") ? at + 5 : NULL;
	at += *at == '-';
	at = *at == '0' ? at + 1 : past_digits(at);
	return at && *at == '.' ? past_digits(at + 1) : at;
}

static const char *past_value(const char *at, int depth) /* NOLINT(misc-no-recursion) */
{
	char close = *at == '{' ? '}' : ']';

	if (*at != '{' && *at != '[')
		return past_scalar(at);
	if (depth == MAX_DEPTH)
		return NULL;
	if (at[1] == close)
		return at + 2;
	do {
		at++;
		if (close == '}' && (!(at = past_string(at)) || *at++ != ':'))
			return NULL;
		at = past_value(at, depth + 1);
	} while (at && *at == ',');
	return at && *at == close ? at + 1 : NULL;
}

const char *json_scan(const char *text)
{
	return past_value(text, 0);
}

static json_t *parse_value(const char *start, const char *end)
{
	size_t len = (size_t)(end - start);

	if (*start == '"' && !memchr(start, '\\', len))
		return json_stringn_nocheck(start + 1, len - 2);
	return json_loadb(start, len, JSON_DECODE_ANY, NULL);
}

/* Returns what follows the member at `at`, or NULL. */
static const char *take_member(const char *at, const char *const *keys, json_t *object)
{
	const char *colon = past_string(at);
	const char *end = colon && *colon == ':' ? json_scan(colon + 1) : NULL;
	size_t len = end ? (size_t)(colon - at) - 2 : 0;

	for (; end && *keys; keys++)
		if (**keys == at[1] && strncmp(*keys, at + 1, len) == 0 && !(*keys)[len] &&
		    json_object_set_new_nocheck(object, *keys, parse_value(colon + 1, end)) < 0)
			return NULL;
	return end;
}

json_t *json_scan_members(const char *text, const char *const *keys)
{
	json_t *object = json_object();
	const char *at = *text == '{' ? take_member(text + 1, keys, object) : NULL;

	while (at && *at == ',')
		at = take_member(at + 1, keys, object);
	if (at && *at == '}')
		return object;
	json_decref(object);
	return json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
}
