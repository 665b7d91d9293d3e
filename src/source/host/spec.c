/* The codes of this source, and the spec's map `host`. Its `mounts` are in spec_mounts.c. */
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

const struct source_schema host_schema = {
	.name = "host",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct host_spec),
	.default_section = &(const struct host_spec){0},
	.free_section = free_section,
};
