/*
 * Splits a line into its parts, and passes it to the tables of its driver.
 *
 * Any user can make the kernel log a line that starts with a process name and contains a file name,
 * by crashing a program. A process name has at most 15 bytes. A line is therefore recognised only
 * by a fixed prefix longer than that. Where a driver prints such names itself, its messages are
 * matched from their start too.
 */
#include <string.h>

#include "source/kmsg/line_parse.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-" DIGITS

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
