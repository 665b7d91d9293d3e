#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define KIB 1024.0

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* strtod would obey the host program's locale, and accept "nan" and hexadecimal. */
static const char *scan_number(const char *text, double *value)
{
	const char *at = skip_space(text);
	double scale = 1;
	int digits = 0;

	for (*value = 0; isdigit((unsigned char)*at); digits++)
		*value = *value * 10 + (*at++ - '0');
	if (*at == '.') {
		for (at++; isdigit((unsigned char)*at); digits++) {
			*value = *value * 10 + (*at++ - '0');
			scale *= 10;
		}
	}
	*value /= scale;
	return digits && digits <= 30 ? skip_space(at) : NULL;
}

static bool spelled(const char *names, const char *word, size_t len)
{
	while (len && isspace((unsigned char)word[len - 1]))
		len--;
	for (;; names++) {
		size_t name_len = strcspn(names, "|");

		if (name_len == len && strncasecmp(names, word, len) == 0)
			return true;
		names += name_len;
		if (!*names)
			return false;
	}
}

static const struct unit *find_unit(const struct unit *units, const char *word, size_t len)
{
	for (; units->names; units++)
		if (spelled(units->names, word, len))
			return units;
	return NULL;
}

int units_scaled(const char *text, const struct unit *units, double *value)
{
	double number;
	const char *rest = scan_number(text, &number);
	const struct unit *unit = rest ? find_unit(units, rest, strlen(rest)) : NULL;

	if (!unit)
		return -1;
	*value = number * unit->factor;
	return 0;
}

int units_integer(const char *text, int64_t min, int64_t max, int64_t *value, struct error *err)
{
	const char *start = skip_space(text);
	int base = strncasecmp(start, "0x", 2) == 0 ? 16 : 10;
	long long number;
	char *end;

	errno = 0;
	number = strtoll(start, &end, base);
	if (end != start && base == 10 && *end == '.') /* spreadsheets write 8 as 8.0 */
		end += 1 + strspn(end + 1, "0");
	if (errno || end == start || *skip_space(end) || number < min || number > max)
		return error_set(
			err, "expected a whole number from %" PRId64 " to %" PRId64 ", saw '%.80s'",
			min, max, text);
	*value = number;
	return 0;
}

int units_bool(const char *text, bool *value, struct error *err)
{
	const char *word = skip_space(text);
	bool yes = spelled("true|yes|on|y|1", word, strlen(word));

	if (!yes && !spelled("false|no|off|n|0", word, strlen(word)))
		return error_set(err, "expected true or false, saw '%.80s'", text);
	*value = yes;
	return 0;
}

int units_duration(const char *text, int64_t *ms, struct error *err)
{
	static const struct unit units[] = {
		{"ms|msec", 1},
		{"s|sec|secs|second|seconds", SECOND},
		{"m|min|mins|minute|minutes", MINUTE},
		{"h|hr|hrs|hour|hours", HOUR},
		{"d|day|days", DAY},
		{"w|week|weeks", 7 * DAY},
		{0},
	};
	static const struct unit bare[] = {{"", SECOND}, {0}};
	const char *at = units_scaled(text, bare, &(double){0}) == 0 ? NULL : text;
	double total = 0, number;

	if (!at)
		units_scaled(text, bare, &total);
	while (at) {
		const char *word = scan_number(at, &number);
		size_t len = word ? strcspn(word, "0123456789.") : 0;
		const struct unit *unit = word ? find_unit(units, word, len) : NULL;

		if (!unit)
			return error_set(err,
					 "expected a duration such as 30s, 5m or 2h, saw '%.80s'",
					 text);
		total += number * unit->factor;
		at = word[len] ? word + len : NULL;
	}
	if (total > 3653.0 * DAY)
		return error_set(err, "expected a duration of at most ten years, saw '%.80s'",
				 text);
	*ms = (int64_t)(total + 0.5);
	return 0;
}

bool units_may_mean_months(const char *text)
{
	double number;
	const char *unit = scan_number(text, &number);

	return unit && unit[0] == 'M' && !isalpha((unsigned char)unit[1]);
}

int units_size(const char *text, int64_t *bytes, struct error *err)
{
	static const struct unit units[] = {
		{"|b", 1},
		{"k|kb|ki|kib", KIB},
		{"m|mb|mi|mib", KIB * KIB},
		{"g|gb|gi|gib", KIB * KIB * KIB},
		{"t|tb|ti|tib", KIB * KIB * KIB * KIB},
		{"p|pb|pi|pib", KIB * KIB * KIB * KIB * KIB},
		{0},
	};
	double value;

	if (units_scaled(text, units, &value) < 0 || value > 0x1p60)
		return error_set(
			err, "expected a size such as 512M or 64G, up to 1024P, saw '%.80s'", text);
	*bytes = (int64_t)(value + 0.5);
	return 0;
}

int units_percent(const char *text, double *percent, struct error *err)
{
	static const struct unit units[] = {{"|%", 1}, {0}};
	double value;

	if (units_scaled(text, units, &value) < 0 || value > 100)
		return error_set(err, "expected a percentage from 0%% to 100%%, saw '%.80s'", text);
	*percent = value;
	return 0;
}

struct unit_text units_format_duration(int64_t ms)
{
	static const struct {
		const char *name;
		int64_t ms;
	} steps[] = {{"d", DAY}, {"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", 1}};
	struct unit_text out = {""};

	for (size_t i = 0; i < COUNT(steps); i++) {
		if (ms >= steps[i].ms) {
			TEXT_APPEND(out.text, "%" PRId64 "%s", ms / steps[i].ms, steps[i].name);
			ms %= steps[i].ms;
		}
	}
	if (!out.text[0])
		TEXT_SET(out.text, "0s");
	return out;
}

struct unit_text units_format_si(double value)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
	struct unit_text out;
	size_t i = 0;

	for (; value >= 999.5 && i + 1 < COUNT(prefixes); i++)
		value /= 1000;
	TEXT_FORMAT(out.text, "%.3g %s", value, prefixes[i]);
	return out;
}
