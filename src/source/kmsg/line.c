/*
 * Takes a line apart, and hands it to the tables of its driver.
 *
 * Any user can start a line with a process's name, by crashing, and go on with a file's name. A
 * process's name has at most 15 bytes. So a line is known only by a fixed start that is longer
 * than that, and where a driver prints such names, its messages are matched from their start too.
 */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "source/kmsg/line_parse.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-" DIGITS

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

/*
 * The kernel starts a device's line in one of these ways:
 *   DRIVER ADDRESS: message
 *   DRIVER ADDRESS NAME: message                     with a netdev's or RDMA device's name
 *   DRIVER: probe of ADDRESS failed with error N     in Linux 6.1 (drivers/base/dd.c)
 */
static bool classify_device_line(const char *text, struct kernel_line *line)
{
	size_t len = strspn(text, NAME_LETTERS);
	const char *rest = read_address(skip(text + len, ": probe of "), line->address);
	char driver[32];

	if (!len || !TEXT_FORMAT(driver, "%.*s", (int)len, text))
		return false;
	if (rest)
		return skip(rest, " failed with error ") && classify_failed_probe(driver, line);
	rest = read_address(skip(text + len, " "), line->address);
	if (!rest || rest[-2] != '.')
		return false;
	rest = skip(*rest == ' ' ? strchr(rest, ':') : rest, ": ");
	if (skip(rest, "probe with driver "))
		return classify_failed_probe(driver, line);
	return rest && classify_driver_message(driver, rest, line);
}

static bool classify(const char *text, struct kernel_line *line)
{
	const char *nvidia = skip(text, "NVRM: "), *nvswitch = skip(text, "nvidia-nvswitch");

	if (nvidia)
		return classify_nvidia(nvidia, line);
	if (nvswitch && strspn(nvswitch, DIGITS))
		return classify_nvswitch(nvswitch, line);
	return text[0] == '{' ? classify_ghes(text, line) : classify_device_line(text, line);
}

bool kernel_line_classify(const char *text, struct kernel_line *line)
{
	*line = (struct kernel_line){0};
	return classify(text, line) && line->kind != LINE_HARMLESS;
}
