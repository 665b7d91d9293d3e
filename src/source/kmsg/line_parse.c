#include "source/kmsg/line_parse.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

const char *skip(const char *text, const char *start)
{
	return text && text_starts(text, start) ? text + strlen(start) : NULL;
}

const char *skip_optional(const char *text, const char *start)
{
	return skip(text, start) ? skip(text, start) : text;
}

const char *skip_through(const char *text, const char *part)
{
	const char *at = text ? strstr(text, part) : NULL;

	return at ? at + strlen(part) : NULL;
}

const char *read_number(const char *text, int *number)
{
	size_t len = text ? strspn(text, DIGITS) : 0;

	if (len < 1 || len > 9)
		return NULL;
	*number = (int)strtol(text, NULL, 10);
	return text + len;
}

static const char *read_hex(const char *text, size_t least, size_t most, unsigned long *value)
{
	size_t len = text ? strspn(text, "0123456789abcdefABCDEF") : 0;
	char digits[12];

	if (len < least || len > most)
		return NULL;
	TEXT_FORMAT(digits, "%.*s", (int)len, text);
	*value = strtoul(digits, NULL, 16);
	return text + len;
}

const char *read_address(const char *text, char address[PCI_SIZE])
{
	unsigned long domain = 0, bus = 0, slot = 0, function = 0;

	text = skip(read_hex(text, 4, 8, &domain), ":");
	text = skip(read_hex(text, 2, 2, &bus), ":");
	text = read_hex(text, 2, 2, &slot);
	if (skip(text, "."))
		text = read_hex(text + 1, 1, 1, &function);
	if (text)
		text_format(address, PCI_SIZE, "%04lx:%02lx:%02lx.%lx", domain, bus, slot,
			    function);
	return text;
}

bool match_message(const struct message_rule *rules, const char *message, const struct code *code,
		   struct kernel_line *line)
{
	for (const struct message_rule *rule = rules; message && rule->pattern; rule++) {
		if (fnmatch(rule->pattern, message, 0) != 0)
			continue;
		line->kind = rule->kind;
		line->code = code;
		line->severity = rule->severity;
		line->repair = rule->repair;
		line->flags = rule->flags;
		TEXT_SET(line->meaning, rule->meaning);
		return true;
	}
	return false;
}
