#include "reader/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

#define HEX "0123456789abcdefABCDEF"

static void trim(const char **raw, size_t *len)
{
	while (*len && (isspace((unsigned char)(*raw)[*len - 1]) || !(*raw)[*len - 1]))
		--*len;
	for (; *len && isspace((unsigned char)**raw); ++*raw)
		--*len;
}

bool value_text(const char *raw, size_t len, char *text, size_t size)
{
	trim(&raw, &len);
	text[0] = '\0';
	if (!len || len >= size)
		return false;
	memcpy(text, raw, len);
	text[len] = '\0';
	text_clean(text);
	if (strlen(text) != len || memcmp(text, raw, len) != 0)
		text[0] = '\0';
	return text[0];
}

bool value_counter(const char *raw, size_t len, uint64_t *value)
{
	uint64_t number = 0;

	trim(&raw, &len);
	for (size_t i = 0; i < len; i++)
		if (raw[i] < '0' || raw[i] > '9' || __builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, (uint64_t)(raw[i] - '0'), &number))
			return false;
	*value = number;
	return len;
}

int value_state(const char *text, char *name, size_t size)
{
	size_t digits = strspn(text, DIGITS);

	if (!digits || digits > 2 || text[digits] != ':') {
		text_copy(name, size, text);
		return UNKNOWN;
	}
	text_copy(name, size, text + digits + 1 + strspn(text + digits + 1, " "));
	return (int)strtol(text, NULL, 10);
}

static double leading_quantity(const char *text, const char *spellings)
{
	const struct unit units[] = {{spellings, 1}, {0}};
	char quantity[64];
	double value;

	TEXT_FORMAT(quantity, "%.*s", (int)strcspn(text, "("), text);
	return units_scaled(quantity, units, &value) == 0 && value < 1e6 ? value : UNKNOWN;
}

double value_rate(const char *text)
{
	return leading_quantity(text, "gb/sec|gb/s");
}

double value_link_speed(const char *text)
{
	double speed = leading_quantity(text, "gt/s|gt/s pcie");

	return speed > 0 ? speed : UNKNOWN;
}

enum link_layer value_link_layer(const char *text)
{
	if (strcasecmp(text, "InfiniBand") == 0)
		return LINK_INFINIBAND;
	return strcasecmp(text, "Ethernet") == 0 ? LINK_ETHERNET : LINK_UNKNOWN;
}

static bool is_hex_groups(const char *text, size_t groups)
{
	for (size_t i = 0; i < groups; i++, text += 5)
		if (strspn(text, HEX) != 4 || text[4] != (i + 1 < groups ? ':' : '\0'))
			return false;
	return true;
}

void value_guid(const char *text, char guid[GUID_SIZE])
{
	const char *low = value_is_gid(text) ? text + 20 : text;

	guid[0] = '\0';
	if (is_hex_groups(low, 4) && low[strspn(low, "0:")])
		text_format(guid, GUID_SIZE, "0x%.4s%.4s%.4s%.4s", low, low + 5, low + 10,
			    low + 15);
}

bool value_is_gid(const char *text)
{
	return is_hex_groups(text, 8);
}

bool value_gid_is_routable(const char *text)
{
	return value_is_gid(text) && text[strspn(text, "0:")] && strncasecmp(text, "fe80", 4) != 0;
}

bool value_is_pci_address(const char *text, size_t len)
{
	size_t domain = strspn(text, HEX);
	const char *rest = text + domain;

	return domain >= 4 && domain <= 8 && len == domain + 8 && rest[0] == ':' &&
	       strspn(rest + 1, HEX) == 2 && rest[3] == ':' && strspn(rest + 4, HEX) == 2 &&
	       rest[6] == '.' && rest[7] >= '0' && rest[7] <= '7';
}

bool value_next_pair(const char **text, char *name, size_t size, uint64_t *value)
{
	while (**text) {
		const char *line = *text;
		size_t len = strcspn(line, "\n");
		const char *space = memrchr(line, ' ', len);

		*text += len + (line[len] == '\n');
		if (space && value_text(line, (size_t)(space - line), name, size) &&
		    value_counter(space, len - (size_t)(space - line), value))
			return true;
	}
	return false;
}

int64_t value_aer_total(const char *text)
{
	const char *total = strstr(text, "TOTAL_ERR_");
	uint64_t count;
	char name[32];

	if (total && value_next_pair(&total, name, sizeof name, &count) &&
	    text_starts(name, "TOTAL_ERR_") && count <= INT64_MAX)
		return (int64_t)count;
	return UNKNOWN;
}

/* cgroupfs writes a pod's uid with dashes, systemd with underscores; a static pod's has neither. */
static bool pod_of(const char *cgroups, char *job, size_t size)
{
	for (const char *at = strstr(cgroups, "kubepods"); at && (at = strstr(at + 1, "pod"));) {
		size_t len = strspn(at + 3, HEX "-_");

		if ((len != 36 && len != 32) ||
		    !text_format(job, size, "pod:%.*s", (int)len, at + 3))
			continue;
		for (char *c = job; (c = strchr(c, '_'));)
			*c = '-';
		return true;
	}
	return false;
}

bool value_job(const char *cgroups, char *job, size_t size)
{
	for (const char *at = cgroups; (at = strstr(at, "/job_")); at++) {
		size_t len = strspn(at + 5, DIGITS);

		if (len && len <= 10 && strchr("/\n", at[5 + len]))
			return text_format(job, size, "slurm:%.*s", (int)len, at + 5);
	}
	return pod_of(cgroups, job, size);
}

bool value_kernel_record(const char *line, struct kernel_record *record)
{
	enum { PRIORITY, SEQUENCE, MICROSECONDS, FIELDS };
	const char *text = strchr(line, ';');
	uint64_t fields[FIELDS];

	for (int i = 0; text && i < FIELDS; i++) {
		size_t len = strspn(line, DIGITS);

		if (line > text || !value_counter(line, len, &fields[i]) ||
		    !strchr(",;", line[len]))
			return false;
		line += len + 1;
	}
	if (!text || fields[PRIORITY] >> 3)
		return false;
	record->sequence = fields[SEQUENCE];
	record->dated = true;
	record->uptime = (int64_t)(fields[MICROSECONDS] / 1000);
	TEXT_FORMAT(record->text, "%.*s", (int)strcspn(text + 1, "\r\n"), text + 1);
	text_clean(record->text);
	return true;
}
