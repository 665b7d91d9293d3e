/* Parses a spec's values, in the spellings that operators use. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/internal.h"

enum { WORD_SIZE = 96 };

static const struct unit bare[] = {{"", 1}, {0}};
/* By generation. */
static const double pcie_speeds[] = {2.5, 5, 8, 16, 32, 64, 128};

bool spec_is_word(const struct yaml *node, const char *words)
{
	char copy[WORD_SIZE];
	const char *word;

	if (!node || node->type != YAML_SCALAR || !TEXT_SET(copy, node->text))
		return false;
	word = text_trim(copy);
	for (size_t len; *words; words += len + (words[len] == '|')) {
		len = strcspn(words, "|");
		if (len == strlen(word) && strncasecmp(words, word, len) == 0)
			return true;
	}
	return false;
}

/* The number after a prefix, as in "gen5" and "x16". */
static bool number_after(const char *prefix, const char *text, double *number)
{
	text += strspn(text, " \t");
	return strncasecmp(text, prefix, strlen(prefix)) == 0 &&
	       units_scaled(text + strlen(prefix), bare, number) == 0;
}

static int expected(const struct yaml *node, const char *what, struct error *err)
{
	const char *text = "";

	if (yaml_string(node, &text, err) < 0)
		return -1;
	return yaml_error(node, err, "expected %s, saw '%.80s'", what, text);
}

/* A list or a map reads as "", which every parser below refuses. */
static const char *text_of(const struct yaml *node)
{
	return node->type == YAML_SCALAR ? node->text : "";
}

int spec_parse_name(const struct yaml *node, char *name, size_t size, struct error *err)
{
	bool valid = (isalnum((unsigned char)node->key[0]) || node->key[0] == '_') &&
		     text_copy(name, size, node->key);

	for (const char *at = node->key; valid && *at; at++)
		valid = isalnum((unsigned char)*at) || strchr("_-.", *at);
	if (!valid)
		return yaml_error(node, err,
				  "expected a name of up to %zu letters, digits, '_', '-' and '.'",
				  size - 1);
	return 0;
}

int spec_parse_int(const struct yaml *node, int min, int max, int *value, struct error *err)
{
	int64_t wide = *value;

	if (yaml_integer(node, min, max, &wide, err) < 0)
		return -1;
	*value = (int)wide;
	return 0;
}

int spec_parse_yes_no(const struct yaml *node, int *value, struct error *err)
{
	bool yes = false;

	if (yaml_bool(node, &yes, err) < 0)
		return -1;
	*value = node ? yes : UNKNOWN;
	return 0;
}

const char *spec_link_layer_word(enum link_layer layer)
{
	return layer == LINK_ETHERNET ? "ethernet" : "infiniband";
}

int parse_link_layer(const struct yaml *node, enum link_layer *layer, struct error *err)
{
	if (spec_is_word(node, "infiniband|ib"))
		*layer = LINK_INFINIBAND;
	else if (spec_is_word(node, "ethernet|eth|roce"))
		*layer = LINK_ETHERNET;
	else if (node)
		return expected(node, "ethernet or infiniband", err);
	return 0;
}

int parse_rate(const struct yaml *node, double *gbps, struct error *err)
{
	static const struct unit units[] = {
		{"|g|gb|gbe|gbit|gbps|gb/s|gb/sec|gbit/s|gbit/sec|gbits/s", 1},
		{"t|tb|tbps|tb/s|tbit/s", 1000},
		{0},
	};
	/* InfiniBand's names, for a port of four lanes unless they say otherwise. */
	static const struct unit names[] = {
		{"sdr", 10},	     {"ddr", 20},	  {"qdr|fdr10", 40}, {"fdr", 56},
		{"edr|hdr100", 100}, {"hdr|ndr200", 200}, {"ndr", 400},	     {"xdr", 800},
	};

	for (size_t i = 0; i < COUNT(names); i++) {
		if (spec_is_word(node, names[i].names)) {
			*gbps = names[i].factor;
			return 0;
		}
	}
	if (node && (units_scaled(text_of(node), units, gbps) < 0 || *gbps > SPEC_MOST_GBPS))
		return expected(node, "Gb/s up to 12800, such as 400, 400G or NDR", err);
	return 0;
}

bool spec_is_pcie_speed(double speed)
{
	for (size_t i = 0; i < COUNT(pcie_speeds); i++)
		if (speed == pcie_speeds[i])
			return true;
	return false;
}

static int parse_speed(const struct yaml *node, double *speed, struct error *err)
{
	static const struct unit units[] = {{"|gt|gts|gt/s|gt/sec|gt/s pcie", 1}, {0}};
	double generation;

	if (!node)
		return 0;
	if (!number_after("gen", text_of(node), &generation))
		units_scaled(text_of(node), units, speed);
	else
		for (size_t i = 0; i < COUNT(pcie_speeds); i++)
			if (generation == (double)i + 1)
				*speed = pcie_speeds[i];
	if (!spec_is_pcie_speed(*speed))
		return expected(node, "2.5, 5, 8, 16, 32, 64 or 128 GT/s, or gen1 to gen7", err);
	return 0;
}

static bool is_power_of_two(int64_t number, int64_t min, int64_t max)
{
	return number >= min && number <= max && !(number & (number - 1));
}

bool spec_is_pcie_width(int width)
{
	return width == 12 || is_power_of_two(width, 1, 32);
}

static int parse_width(const struct yaml *node, int *width, struct error *err)
{
	static const struct unit units[] = {{"|x|lanes", 1}, {0}};
	double lanes = 0;

	if (!node)
		return 0;
	if (!number_after("x", text_of(node), &lanes))
		units_scaled(text_of(node), units, &lanes);
	if (lanes > 32 || lanes != (int)lanes || !spec_is_pcie_width((int)lanes))
		return expected(node, "1, 2, 4, 8, 12, 16 or 32 lanes, such as x16", err);
	*width = (int)lanes;
	return 0;
}

bool spec_is_read_request(int64_t bytes)
{
	return is_power_of_two(bytes, 128, 4096);
}

static int parse_read_request(const struct yaml *node, int *bytes, struct error *err)
{
	int64_t size;

	if (!node)
		return 0;
	if (units_size(text_of(node), &size, NULL) < 0 || !spec_is_read_request(size))
		return expected(node, "128, 256, 512, 1024, 2048 or 4096 bytes", err);
	*bytes = (int)size;
	return 0;
}

int spec_parse_pcie(const struct yaml *node, struct spec_pcie *pcie, struct error *err)
{
	static const char *const keys[] = {"speed", "width", "max_read_request", "ats", NULL};

	*pcie = (struct spec_pcie)SPEC_PCIE_UNSET;
	if (yaml_map(node, keys, err) < 0 ||
	    parse_speed(yaml_get(node, "speed"), &pcie->speed, err) < 0 ||
	    parse_width(yaml_get(node, "width"), &pcie->width, err) < 0 ||
	    parse_read_request(yaml_get(node, "max_read_request"), &pcie->max_read_request, err) <
		    0)
		return -1;
	return spec_parse_yes_no(yaml_get(node, "ats"), &pcie->ats, err);
}

static int parse_priorities(const struct yaml *node, int *mask, struct error *err)
{
	*mask = node ? 0 : UNKNOWN;
	if (spec_is_word(node, SPEC_OFF_WORDS))
		return 0;
	for (size_t i = 0; i < yaml_count(node); i++) {
		const struct yaml *item = yaml_item(node, i);
		int64_t priority;

		if (units_integer(text_of(item), 0, 7, &priority, NULL) < 0)
			return yaml_error(
				node, err,
				"expected priorities from 0 to 7, such as [3], saw '%.80s'",
				item->text ? item->text : "more than a number");
		*mask |= 1 << priority;
	}
	return 0;
}

int parse_roce(const struct yaml *node, struct spec_roce *roce, struct error *err)
{
	static const char *const keys[] = {"gid", "pfc", "ecn", NULL};

	if (yaml_map(node, keys, err) < 0 ||
	    spec_parse_yes_no(yaml_get(node, "gid"), &roce->gid, err) < 0 ||
	    parse_priorities(yaml_get(node, "pfc"), &roce->pfc, err) < 0)
		return -1;
	return parse_priorities(yaml_get(node, "ecn"), &roce->ecn, err);
}

/* Accepts a unit alone, as in "10/h", or a whole duration, as in "3/10m". */
static bool scan_window(const char *text, int64_t *window)
{
	char duration[WORD_SIZE + 1];

	if (!strpbrk(text, "smhdwSMHDW"))
		return false;
	TEXT_FORMAT(duration, "%s%s", strpbrk(text, DIGITS) ? "" : "1", text);
	return units_duration(duration, window, NULL) == 0 && *window >= SECOND;
}

int spec_parse_threshold(const struct yaml *node, struct spec_threshold *threshold,
			 struct error *err)
{
	char count[WORD_SIZE], *slash;

	if (!node)
		return 0;
	threshold->state = spec_is_word(node, SPEC_OFF_WORDS) ? THRESHOLD_OFF : THRESHOLD_SET;
	if (threshold->state == THRESHOLD_OFF)
		return 0;
	slash = TEXT_SET(count, text_of(node)) ? strchr(count, '/') : NULL;
	if (slash)
		*slash = '\0';
	if (!slash || units_scaled(count, bare, &threshold->count) < 0 || threshold->count > 1e18 ||
	    !scan_window(slash + 1, &threshold->window))
		return expected(node, "'off' or a rate such as 10/s, 5/min or 120/h", err);
	threshold->per_second = threshold->count * SECOND / (double)threshold->window;
	return 0;
}
