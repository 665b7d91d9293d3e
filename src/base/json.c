#include "base/json.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

json_t *json_text(const char *text)
{
	json_t *string;
	char *copy;

	if (!text || !text[0])
		return json_null();
	if ((string = json_string(text)) || !(copy = strdup(text)))
		return string;
	for (char *at = copy; *at; at += text_char_length(at))
		if (!text_char_length(at))
			*at = '?';
	string = json_string(copy);
	free(copy);
	return string;
}

json_t *json_count(int64_t count)
{
	return count < 0 ? json_null() : json_integer(count);
}

json_t *json_time(int64_t wall)
{
	return json_string(clock_format(wall).text);
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

json_t *json_unless_failed(json_t *json, int rc)
{
	if (rc == 0)
		return json;
	json_decref(json);
	return NULL;
}

json_t *json_parse(const char *text, size_t len, struct error *err)
{
	json_error_t problem;
	json_t *value = json_loadb(len ? text : "", len, JSON_DECODE_ANY, &problem);

	if (!value && json_error_code(&problem) == json_error_numeric_overflow)
		value = json_loadb(text, len, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &problem);
	if (!value)
		error_set(err, "not valid JSON at line %d: %s", problem.line, problem.text);
	return value;
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

int64_t json_get_int(const json_t *object, const char *key, int64_t fallback)
{
	const json_t *value = json_object_get(object, key);
	double real = json_real_value(value);

	if (json_is_integer(value))
		return json_integer_value(value);
	return json_is_real(value) && real > -0x1p63 && real < 0x1p63 ? (int64_t)real : fallback;
}

double json_get_real(const json_t *object, const char *key, double fallback)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : fallback;
}

int64_t json_get_time(const json_t *object, const char *key, int64_t fallback)
{
	int64_t wall;

	return clock_parse(json_get_text(object, key), &wall) == 0 ? wall : fallback;
}

static int append(const char *data, size_t len, void *out)
{
	buf_add(out, data, len);
	return 0;
}

void buf_json(struct buf *out, const json_t *value)
{
	size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);

	if (!value || json_dump_callback(value, append, out, flags) < 0)
		out->failed = true;
}

void buf_json_string(struct buf *out, const char *text)
{
	const char *plain = text;

	buf_putc(out, '"');
	while (*text) {
		unsigned char c = (unsigned char)*text;
		size_t len = c < 0x80 ? 1 : text_char_length(text);

		if (len && c >= 0x20 && c != '"' && c != '\\') {
			text += len;
			continue;
		}
		buf_add(out, plain, (size_t)(text - plain));
		if (!len)
			buf_putc(out, '?');
		else
			buf_printf(out, c < 0x20 ? "\\u%04x" : "\\%c", c);
		plain = ++text;
	}
	buf_add(out, plain, (size_t)(text - plain));
	buf_putc(out, '"');
}
