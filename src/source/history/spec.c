#include "source/history/spec.h"

#include <string.h>

#include "base/units.h"
#include "source/history/codes.h"
#include "source/source.h"
#include "spec/key.h"

enum { MOST_COUNTED = 100 };

HISTORY_CODES(CODE_DEFINE)
static const struct code *const codes[] = {HISTORY_CODES(CODE_ENTRY) NULL};

static const struct repeat_spec defaults = {.count = 3, .within = 30 * DAY};

static int parse_count(const struct yaml *node, void *section, struct error *err)
{
	struct repeat_spec *spec = section;

	spec->count = 0;
	if (spec_is_word(node, "off|false|no|0") ||
	    spec_parse_int(node, 2, MOST_COUNTED, &spec->count, NULL) == 0)
		return 0;
	return yaml_error(node, err, "expected a number of outages from 2 to %d, or off",
			  MOST_COUNTED);
}

static int parse_within(const struct yaml *node, void *section, struct error *err)
{
	struct repeat_spec *spec = section;
	const char *text = node->type == YAML_SCALAR ? node->text : "";
	struct error why;

	if (units_duration(text, &spec->within, &why) < 0)
		return yaml_error(node, err, "%s", why.text);
	/* Elsewhere these count seconds and minutes, but here they more likely mean far more. */
	if (spec->within < SECOND || !text[strspn(text, DIGITS ".")] || units_may_mean_months(text))
		return yaml_error(node, err, "expected a duration such as 30d or 12h, saw '%.80s'",
				  text);
	return 0;
}

static uint64_t digest_count(uint64_t hash, const void *section)
{
	return hash64_integer(hash, (uint64_t)((const struct repeat_spec *)section)->count);
}

static uint64_t digest_within(uint64_t hash, const void *section)
{
	return hash64_integer(hash, (uint64_t)((const struct repeat_spec *)section)->within);
}

static const char *const numbers[] = {"count", NULL};

static const struct spec_key keys[] = {
	{"count", "repeat", parse_count, .digest = digest_count, .numbers = numbers,
	 .only_tunes = true},
	{"within", "repeat", parse_within, .digest = digest_within, .only_tunes = true},
	{0},
};

const struct source_schema history_schema = {
	.name = "history",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct repeat_spec),
	.default_section = &defaults,
};
