#include "fleet/skim.h"

#include <string.h>

#define SPACE " \t\r\n"

static const char *past_space(const char *at)
{
	return at + strspn(at, SPACE);
}

/* `at` is an opening quote. NULL if the text ends first. */
static const char *past_string(const char *at)
{
	for (at++; *at != '"'; at++)
		if (!*at || (*at == '\\' && !*++at))
			return NULL;
	return at + 1;
}

/* The ',' or the closing bracket that follows the value; NULL if the text ends first. */
static const char *past_value(const char *at)
{
	size_t depth = 0;

	while (at && *at) {
		bool closes = *at == '}' || *at == ']';

		if (!depth && (closes || *at == ','))
			return at;
		depth += (*at == '{' || *at == '[') - closes;
		at = *at == '"' ? past_string(at) : at + 1;
	}
	return NULL;
}

static const char *find_member(const char *const *members, const char *key, size_t len)
{
	while (*members && (strlen(*members) != len || memcmp(*members, key, len) != 0))
		members++;
	return *members;
}

/* Returns what follows the member at `at`; NULL if it is malformed. */
static const char *skim_member(const char *at, const char *const *members, json_t *object)
{
	const char *end = *at == '"' ? past_string(at) : NULL, *name, *value;

	if (!end || *(value = past_space(end)) != ':')
		return NULL;
	name = find_member(members, at + 1, (size_t)(end - at) - 2);
	if (!(end = past_value(++value)) || !name)
		return end;
	if (json_object_set_new(object, name, json_parse(value, (size_t)(end - value), NULL)) < 0)
		return NULL;
	return end;
}

/* Returns what follows the object; NULL if it is malformed. */
static const char *skim(const char *at, const char *const *members, json_t *object)
{
	if (*at != '{')
		return NULL;
	if (*past_space(at + 1) == '}')
		return past_space(at + 1) + 1;
	do
		at = skim_member(past_space(at + 1), members, object);
	while (at && *at == ',');
	return at && *at == '}' ? at + 1 : NULL;
}

json_t *skim_object(const char *text, size_t len, const char *const *members, struct error *err)
{
	json_t *object = json_object();
	const char *end;

	if (!object) {
		error_no_memory(err);
		return NULL;
	}
	if ((end = skim(past_space(text), members, object)) && past_space(end) == text + len)
		return object;
	json_decref(object);
	error_set(err, "the answer is not a JSON object; is that a Ripstop agent?");
	return NULL;
}
