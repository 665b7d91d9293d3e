#include "trace/fields.h"

#include <string.h>

#include "base/text.h"

json_t *field_text(const char *bytes, size_t size)
{
	char text[128] = "";

	memcpy(text, bytes, size - 1);
	text_clean(text);
	return json_string(text);
}

json_t *field_time(int64_t wall)
{
	return wall > 0 ? json_time(wall) : json_null();
}

json_t *field_with_flag(json_t *object, const char *key, bool on)
{
	return on ? json_with(object, key, json_true()) : object;
}
