/* The codes of this source, its default thresholds, and its keys in the spec's `gpus`. */
#include "source/gpu/spec.h"

#include "base/units.h"
#include "source/gpu/codes.h"
#include "source/gpu/gpu.h"
#include "source/gpu/traits.h"
#include "source/source.h"
#include "spec/key.h"

GPU_CODES(CODE_DEFINE)
static const struct code *const codes[] = {GPU_CODES(CODE_ENTRY) NULL};

/*
 * The limits for PCIe replays and for critical CRC errors are those of DcgmHealthWatch.cpp in DCGM
 * 4.6. DCGM fails a GPU at the first error of most other NVLink counters. Here that is a warning,
 * since a link retries what it loses. A GPU's links are counted together.
 */
static const struct spec_counter default_limits[] = {
	{COUNTER_ECC_CORRECTED, .warning = MORE_THAN(60, MINUTE)},
	{COUNTER_PCIE_REPLAYS, .warning = MORE_THAN(31, MINUTE)},
	{"nvlink_crc", .warning = MORE_THAN(60, MINUTE), .critical = MORE_THAN(6000, MINUTE)},
	{"nvlink_replay", .warning = MORE_THAN(60, MINUTE), .critical = MORE_THAN(6000, MINUTE)},
	{"nvlink_recovery", .warning = MORE_THAN(0, HOUR), .critical = MORE_THAN(60, HOUR)},
	{"nvlink_recovery_failed", .critical = MORE_THAN(0, HOUR)},
	{"nvlink_symbol_errors", .warning = MORE_THAN(0, HOUR), .critical = MORE_THAN(600, MINUTE)},
	{"nvlink_*", .warning = MORE_THAN(0, HOUR)},
	{""},
};

#define COUNTER_NAME(id, name) "nvlink_" #name,
static const char *const common_counters[] = {COUNTER_ECC_CORRECTED, COUNTER_PCIE_REPLAYS,
					      NVLINK_COUNTERS(COUNTER_NAME) NULL};

const struct gpu_spec *gpu_spec(const struct spec *spec)
{
	return spec_section(spec, SOURCE_GPU);
}

static int parse_model(const struct yaml *node, void *section, struct error *err)
{
	struct gpu_spec *spec = section;

	return spec_parse_globs(node, "model", "a model such as \"NVIDIA H100*\"", &spec->models,
				err);
}

static uint64_t digest_model(uint64_t hash, const void *section)
{
	const struct gpu_spec *spec = section;

	return spec_digest_globs(hash, &spec->models);
}

static int parse_driver(const struct yaml *node, void *section, struct error *err)
{
	struct gpu_spec *spec = section;

	return spec_parse_versions(node, &spec->driver, err);
}

static uint64_t digest_driver(uint64_t hash, const void *section)
{
	const struct gpu_spec *spec = section;

	return spec_digest_versions(hash, &spec->driver);
}

static int parse_nvlinks(const struct yaml *node, void *section, struct error *err)
{
	struct gpu_spec *spec = section;

	return spec_parse_int(node, 0, MAX_NVLINKS, &spec->nvlinks, err);
}

static uint64_t digest_nvlinks(uint64_t hash, const void *section)
{
	const struct gpu_spec *spec = section;

	return hash64_integer(hash, spec->nvlinks);
}

/* nvidia-smi prints "Enabled" and "Disabled". */
static int parse_ecc(const struct yaml *node, void *section, struct error *err)
{
	struct gpu_spec *spec = section;

	if (!spec_is_word(node, "enabled|disabled"))
		return spec_parse_yes_no(node, &spec->ecc, err);
	spec->ecc = spec_is_word(node, "enabled");
	return 0;
}

static uint64_t digest_ecc(uint64_t hash, const void *section)
{
	const struct gpu_spec *spec = section;

	return hash64_integer(hash, spec->ecc);
}

static int parse_power_limit(const struct yaml *node, void *section, struct error *err)
{
	static const struct unit units[] = {{"|w|watt|watts", 1}, {"kw", 1000}, {0}};
	struct gpu_spec *spec = section;
	const char *text = "";

	if (yaml_string(node, &text, err) < 0)
		return -1;
	if (units_scaled(text, units, &spec->power_limit) < 0 ||
	    spec->power_limit < GPU_LEAST_WATTS || spec->power_limit > GPU_MOST_WATTS)
		return yaml_error(node, err,
				  "expected watts from %d to %d, such as 700, saw '%.80s'",
				  GPU_LEAST_WATTS, GPU_MOST_WATTS, text);
	return 0;
}

static uint64_t digest_power_limit(uint64_t hash, const void *section)
{
	const struct gpu_spec *spec = section;

	return spec_digest_number(hash, spec->power_limit);
}

static void free_section(void *section)
{
	struct gpu_spec *spec = section;

	strlist_free(&spec->models);
	spec_versions_free(&spec->driver);
}

static const struct spec_key keys[] = {
	{"model", "gpus", parse_model, .digest = digest_model},
	{"driver", "gpus", parse_driver, .digest = digest_driver},
	{"nvlinks", "gpus", parse_nvlinks, .digest = digest_nvlinks, .numbers = TEXTS("nvlinks")},
	{"ecc", "gpus", parse_ecc, .digest = digest_ecc, .booleans = TEXTS("ecc")},
	{"power_limit", "gpus", parse_power_limit, .digest = digest_power_limit,
	 .numbers = TEXTS("power_limit")},
	{0},
};

const struct source_schema gpu_schema = {
	.name = "gpu",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct gpu_spec),
	.default_section = &(
		const struct gpu_spec){.nvlinks = UNKNOWN, .ecc = UNKNOWN, .power_limit = UNKNOWN},
	.free_section = free_section,
	.common_counters = common_counters,
	.default_limits = default_limits,
	.member = "gpus",
	.traits = gpu_traits,
};
