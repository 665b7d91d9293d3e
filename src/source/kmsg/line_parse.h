/*
 * What the parsers of kernel lines share. Each function that returns the rest of a text returns
 * NULL if the text does not fit, and takes NULL, so that calls can be chained. Any thread.
 */
#ifndef RIPSTOP_SOURCE_KMSG_LINE_PARSE_H
#define RIPSTOP_SOURCE_KMSG_LINE_PARSE_H

#include "base/array.h"
#include "base/text.h"
#include "source/kmsg/line.h"

/* A row of a table of messages. A table ends with an empty row, and its first match counts. */
struct message_rule {
	const char *pattern; /* for fnmatch(3) */
	enum line_kind kind;
	enum severity severity;
	enum repair repair;
	const char *meaning;
	int flags;
};

/* The kind, severity and repair of a row for a fault. */
#define CRITICAL(repair) LINE_FAULT, SEVERITY_CRITICAL, REPAIR_##repair
#define WARNING(repair) LINE_FAULT, SEVERITY_WARNING, REPAIR_##repair
#define INFO(repair) LINE_FAULT, SEVERITY_INFO, REPAIR_##repair

/* Fills in the line from the first row that matches; false if none does. */
bool match_message(const struct message_rule *rules, const char *message, const struct code *code,
		   struct kernel_line *line);

/* The text after `start`, with which it must start. */
const char *skip(const char *text, const char *start);
/* The same for a start that may be left out. */
const char *skip_optional(const char *text, const char *start);
/* The text after the first `part` in it. */
const char *skip_through(const char *text, const char *part);
/* Reads a decimal number of up to nine digits. */
const char *read_number(const char *text, int *number);
/* Reads 0000:4d:00.0, or the same without its function. */
const char *read_address(const char *text, char address[PCI_SIZE]);

/* lines_nvidia.c: these take the text after "NVRM: " and after "nvidia-nvswitch". */
bool classify_nvidia(const char *text, struct kernel_line *line);
bool classify_nvswitch(const char *text, struct kernel_line *line);

/* lines_linux.c: the line has its address already, unless it is from firmware. */
bool classify_driver_message(const char *driver, const char *message, struct kernel_line *line);
bool classify_failed_probe(const char *driver, struct kernel_line *line);
bool classify_ghes(const char *text, struct kernel_line *line);

#endif
