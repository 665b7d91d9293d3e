#include "render/json_writer.h"

#include <string.h>

void json_put_key(struct buf *out, const char *name)
{
	if (out->len && !strchr("{[", out->data[out->len - 1]))
		buf_putc(out, ',');
	if (name) {
		buf_json_string(out, name);
		buf_putc(out, ':');
	}
}

void json_open(struct buf *out, const char *name, char bracket)
{
	json_put_key(out, name);
	buf_putc(out, bracket);
}

void json_put_text(struct buf *out, const char *name, const char *text)
{
	json_put_key(out, name);
	if (text && text[0])
		buf_json_string(out, text);
	else
		buf_puts(out, "null");
}

void json_put_number(struct buf *out, const char *name, double value)
{
	json_put_key(out, name);
	if (value < 0)
		buf_puts(out, "null");
	else if (value < 0x1p63 && (double)(uint64_t)value == value)
		buf_u64(out, (uint64_t)value);
	else
		buf_printf(out, "%.12g", value);
}

void json_put_count(struct buf *out, const char *name, int64_t count)
{
	json_put_new(out, name, json_count(count));
}

void json_put_bool(struct buf *out, const char *name, int value)
{
	json_put_key(out, name);
	buf_puts(out, value == UNKNOWN ? "null" : value ? "true" : "false");
}

void json_put_new(struct buf *out, const char *name, json_t *value)
{
	json_put_key(out, name);
	buf_json(out, value);
	json_decref(value);
}

void json_put_findings(struct buf *out, const struct findings *findings)
{
	json_open(out, "findings", '[');
	for (size_t i = 0; i < findings->count; i++)
		json_put_new(out, NULL, finding_to_json(&findings->items[i]));
	buf_putc(out, ']');
}

void json_put_link(struct buf *out, const struct pci_function *function)
{
	json_put_number(out, "speed", function->speed);
	json_put_number(out, "max_speed", function->max_speed);
	json_put_number(out, "width", function->width);
	json_put_number(out, "max_width", function->max_width);
	json_put_number(out, "numa_node", function->numa_node);
	json_put_number(out, "max_read_request", function->max_read_request);
	json_put_bool(out, "ats", function->ats);
	json_put_bool(out, "acs_redirect", function->acs_redirect);
	json_open(out, "aer", '{');
	for (int i = 0; i < AER_COUNT; i++)
		json_put_number(out, aer_names[i], (double)function->aer[i]);
	buf_putc(out, '}');
}
