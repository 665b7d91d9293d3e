/* The codes of this source, and the spec's map `probe`. */
#include "source/probe/spec.h"

#include "model/probe.h"
#include "source/probe/codes.h"
#include "source/source.h"
#include "spec/key.h"

enum { MOST_SERVICE_LEVEL = 15, MOST_TRAFFIC_CLASS = 255, MOST_PKEY = 0xffff };

PROBE_CODES(CODE_DEFINE)
static const struct code *const codes[] = {PROBE_CODES(CODE_ENTRY) NULL};

static const struct probe_spec defaults = {.loss = 1, .cross_rail = UNKNOWN, .pkey = UNKNOWN};

const struct probe_spec *probe_spec_of(const struct spec *spec)
{
	return spec_section(spec, SOURCE_PROBE);
}

static int parse_loss(const struct yaml *node, void *section, struct error *err)
{
	struct probe_spec *spec = section;

	if (yaml_percent(node, &spec->loss, err) < 0)
		return -1;
	if (spec->loss >= 100)
		return yaml_error(node, err, "expected less than 100%%, or a dead link would pass");
	return 0;
}

static uint64_t digest_loss(uint64_t hash, const void *section)
{
	const struct probe_spec *spec = section;

	return spec_digest_number(hash, spec->loss);
}

static int parse_bandwidth(const struct yaml *node, void *section, struct error *err)
{
	struct probe_spec *spec = section;

	if (yaml_percent(node, &spec->bandwidth, err) < 0)
		return -1;
	if (spec->bandwidth <= 0 || spec->bandwidth >= 100)
		return yaml_error(
			node, err,
			"expected a share of the port's rate between 0 and 100%%, such as "
			"85%%, saw '%.80s'",
			node->text);
	return 0;
}

static uint64_t digest_bandwidth(uint64_t hash, const void *section)
{
	const struct probe_spec *spec = section;

	return spec_digest_number(hash, spec->bandwidth);
}

static int parse_cross_rail(const struct yaml *node, void *section, struct error *err)
{
	struct probe_spec *spec = section;

	return spec_parse_yes_no(node, &spec->cross_rail, err);
}

static uint64_t digest_cross_rail(uint64_t hash, const void *section)
{
	const struct probe_spec *spec = section;

	return hash64_integer(hash, spec->cross_rail);
}

static int parse_service_level(const struct yaml *node, void *section, struct error *err)
{
	struct probe_spec *spec = section;

	return spec_parse_int(node, 0, MOST_SERVICE_LEVEL, &spec->service_level, err);
}

static uint64_t digest_service_level(uint64_t hash, const void *section)
{
	const struct probe_spec *spec = section;

	return hash64_integer(hash, spec->service_level);
}

static int parse_pkey(const struct yaml *node, void *section, struct error *err)
{
	struct probe_spec *spec = section;
	int64_t pkey;

	if (yaml_integer(node, 0, MOST_PKEY, &pkey, err) < 0)
		return -1;
	spec->pkey = (int)(pkey & PKEY_PARTITION);
	if (!spec->pkey)
		return yaml_error(node, err, "expected a P_Key such as 0x7fff, saw '%.80s'",
				  node->text);
	return 0;
}

static uint64_t digest_pkey(uint64_t hash, const void *section)
{
	const struct probe_spec *spec = section;

	return hash64_integer(hash, spec->pkey);
}

static int parse_traffic_class(const struct yaml *node, void *section, struct error *err)
{
	struct probe_spec *spec = section;

	return spec_parse_int(node, 0, MOST_TRAFFIC_CLASS, &spec->traffic_class, err);
}

static uint64_t digest_traffic_class(uint64_t hash, const void *section)
{
	const struct probe_spec *spec = section;

	return hash64_integer(hash, spec->traffic_class);
}

#define KEY(key) .name = #key, .parent = "probe", .parse = parse_##key, .digest = digest_##key

static const struct spec_key keys[] = {
	{KEY(loss), .only_tunes = true},
	{KEY(bandwidth)},
	{KEY(cross_rail), .booleans = TEXTS("cross_rail"), .only_tunes = true},
	{KEY(service_level), .numbers = TEXTS("service_level"), .only_tunes = true},
	{KEY(pkey), .only_tunes = true},
	{KEY(traffic_class), .numbers = TEXTS("traffic_class"), .only_tunes = true},
	{0},
};

const struct source_schema probe_schema = {
	.name = "probe",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct probe_spec),
	.default_section = &defaults,
};
