/* The formats are those of CPython's Objects/lnotab_notes.txt and Objects/locations.md. */
#include "plugins/torch/lines.h"

#define ENTRY_START 0x80
#define VARINT_GOES_ON 0x40
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14 };

int64_t lines_find_3_10(const uint8_t *table, size_t size, int64_t instruction)
{
	int64_t line = 0, bytes = 0;

	for (size_t at = 0; at + 1 < size && bytes / 2 <= instruction; at += 2) {
		int8_t step = (int8_t)table[at + 1];

		bytes += table[at];
		line += step == INT8_MIN ? 0 : step;
	}
	return line;
}

static int64_t signed_varint(const uint8_t *bytes, size_t size)
{
	int64_t value = 0;

	for (size_t i = 0; i < size && i < 6; i++) {
		value |= (int64_t)(bytes[i] % VARINT_GOES_ON) << (6 * i);
		if (!(bytes[i] & VARINT_GOES_ON))
			break;
	}
	return value % 2 ? -(value / 2) : value / 2;
}

int64_t lines_find(const uint8_t *table, size_t size, int64_t instruction)
{
	int64_t line = 0, covered = 0;

	for (size_t at = 0; at < size && covered <= instruction; at++) {
		int form = table[at] >> 3 & 15;

		if (!(table[at] & ENTRY_START))
			continue;
		covered += (table[at] & 7) + 1;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_varint(table + at + 1, size - at - 1);
		else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_ONE_LINE;
	}
	return line;
}
