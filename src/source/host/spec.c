/* The codes of this source, and the spec's map `host`. Its `mounts` are in spec_mounts.c. */
#include "base/text.h"
#include "source/host/codes.h"
#include "source/host/host.h"
#include "source/source.h"
#include "spec/key.h"

#define LEAST_MEMORY ((int64_t)64 << 20)
enum { MOST_CPUS = 65536 };

HOST_CODES(CODE_DEFINE)
static const struct code *const codes[] = {HOST_CODES(CODE_ENTRY) NULL};

/* A bare 2015 would count bytes, and so ask for nothing. */
static int parse_memory(const struct yaml *node, void *section, struct error *err)
{
	struct host_spec *spec = section;

	if (yaml_size(node, &spec->memory, err) < 0)
		return -1;
	if (spec->memory < LEAST_MEMORY)
		return yaml_error(node, err,
				  "expected at least 64M, with a unit as in 2015G, saw '%.80s'",
				  node->text);
	return 0;
}

static uint64_t digest_memory(uint64_t hash, const void *section)
{
	const struct host_spec *spec = section;

	return hash64_integer(hash, spec->memory);
}

static int parse_cpus(const struct yaml *node, void *section, struct error *err)
{
	struct host_spec *spec = section;

	return spec_parse_int(node, 1, MOST_CPUS, &spec->cpus, err);
}

static uint64_t digest_cpus(uint64_t hash, const void *section)
{
	const struct host_spec *spec = section;

	return hash64_integer(hash, spec->cpus);
}

static int parse_kernel(const struct yaml *node, void *section, struct error *err)
{
	struct host_spec *spec = section;

	return spec_parse_versions(node, &spec->kernel, err);
}

static uint64_t digest_kernel(uint64_t hash, const void *section)
{
	const struct host_spec *spec = section;

	return spec_digest_versions(hash, &spec->kernel);
}

static int parse_clock(const struct yaml *node, void *section, struct error *err)
{
	struct host_spec *spec = section;

	return yaml_bool(node, &spec->clock, err);
}

static uint64_t digest_clock(uint64_t hash, const void *section)
{
	const struct host_spec *spec = section;

	return hash64_integer(hash, spec->clock);
}

static void free_section(void *section)
{
	struct host_spec *spec = section;

	spec_versions_free(&spec->kernel);
}

static const struct spec_key keys[] = {
	{.name = "memory", .parent = "host", .parse = parse_memory, .digest = digest_memory},
	{
		.name = "cpus",
		.parent = "host",
		.parse = parse_cpus,
		.digest = digest_cpus,
		.numbers = TEXTS("cpus"),
	},
	{.name = "kernel", .parent = "host", .parse = parse_kernel, .digest = digest_kernel},
	{
		.name = "clock",
		.parent = "host",
		.parse = parse_clock,
		.digest = digest_clock,
		.booleans = TEXTS("clock"),
	},
	{0},
};

/* docs/findings.md lists these, and says why. */
static const struct spec_counter default_limits[] = {
	{CORRECTED_ERRORS, .warning = MORE_THAN(24, HOUR)},
	{""},
};

/* Like machines differ by megabytes, so the size is rounded to between 1/128 and 1/64 of itself. */
static int put_memory(const struct traits_sink *sink, int64_t bytes)
{
	int64_t mib = bytes >> 20, step = 1;
	char text[48];

	if (mib <= 0)
		return 0;
	while (step * 128 <= mib)
		step *= 2;
	mib = (mib + step / 2) / step * step;
	TEXT_FORMAT(text, "about %.5gG", (double)mib / 1024);
	return sink->setting(sink->arg, "memory", "", text);
}

/* For `ripstop fleet diff`. */
static int put_traits(const struct traits_sink *sink, json_t *host)
{
	static const struct trait settings[] = {
		{"cpus", "CPUs"}, {"clock_synchronised", "clock synchronised"}, {0}};
	static const struct trait of_nvme[] = {{"critical_warning", "NVMe critical warning"}, {0}};
	const json_t *controllers = json_object_get(host, "nvme");
	int rc = put_memory(sink, json_get_int(host, "memory_bytes", 0));

	rc |= traits_put_members(sink, settings, "", host);
	rc |= traits_put_errors(sink, CORRECTED_ERRORS, WHOLE_HOST,
				json_get_real(host, CORRECTED_ERRORS, UNKNOWN), UNKNOWN);
	for (size_t i = 0; i < traits_limit(controllers); i++) {
		const json_t *nvme = json_array_get(controllers, i);

		rc |= traits_put_members(sink, of_nvme, json_get_text(nvme, "name"), nvme);
	}
	return rc;
}

const struct source_schema host_schema = {
	.name = "host",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct host_spec),
	.default_section = &(const struct host_spec){0},
	.free_section = free_section,
	.common_counters = TEXTS(CORRECTED_ERRORS),
	.default_limits = default_limits,
	.member = "host",
	.traits = put_traits,
};
