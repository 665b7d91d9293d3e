/* jansson decodes every character, and enters every object in a table to find cycles. */
#include "fleet/bulk_write.h"

static void write_object(struct buf *out, json_t *object)
{
	const char *key, *separator = "";
	json_t *value;

	buf_putc(out, '{');
	json_object_foreach (object, key, value) {
		buf_puts(out, separator);
		buf_json_string(out, key);
		buf_putc(out, ':');
		bulk_write(out, value);
		separator = ",";
	}
	buf_putc(out, '}');
}

static void write_list(struct buf *out, const json_t *list)
{
	buf_putc(out, '[');
	for (size_t i = 0; i < json_array_size(list); i++) {
		if (i)
			buf_putc(out, ',');
		bulk_write(out, json_array_get(list, i));
	}
	buf_putc(out, ']');
}

void bulk_write(struct buf *out, json_t *value)
{
	if (json_is_object(value))
		write_object(out, value);
	else if (json_is_array(value))
		write_list(out, value);
	else if (json_is_string(value))
		buf_json_string(out, json_string_value(value));
	else if (json_is_integer(value) && json_integer_value(value) >= 0)
		buf_u64(out, (uint64_t)json_integer_value(value));
	else if (json_is_null(value))
		buf_puts(out, "null");
	else
		buf_json(out, value);
}
