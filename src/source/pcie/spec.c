#include "source/pcie/spec.h"

#include "source/pcie/codes.h"
#include "source/pcie/traits.h"
#include "source/source.h"
#include "spec/key.h"

PCIE_CODES(CODE_DEFINE)
static const struct code *const codes[] = {PCIE_CODES(CODE_ENTRY) NULL};

/* docs/findings.md lists these, and says why. */
static const struct spec_counter default_limits[] = {
	{"aer_correctable", .warning = MORE_THAN(60, MINUTE)},
	{"aer_nonfatal", .warning = MORE_THAN(0, HOUR)},
	{""},
};

const struct pcie_spec *pcie_spec(const struct spec *spec)
{
	return spec_section(spec, SOURCE_PCIE);
}

static int parse_gpu(const struct yaml *node, void *section, struct error *err)
{
	struct pcie_spec *spec = section;

	return spec_parse_pcie(node, &spec->gpu, err);
}

static uint64_t digest_gpu(uint64_t hash, const void *section)
{
	const struct pcie_spec *spec = section;

	return spec_digest_pcie(hash, &spec->gpu);
}

static int parse_acs(const struct yaml *node, void *section, struct error *err)
{
	struct pcie_spec *spec = section;

	return spec_parse_yes_no(node, &spec->acs, err);
}

static uint64_t digest_acs(uint64_t hash, const void *section)
{
	const struct pcie_spec *spec = section;

	return hash64_integer(hash, spec->acs);
}

static const struct spec_key keys[] = {
	{
		.name = "pcie",
		.parent = "gpus",
		.parse = parse_gpu,
		.digest = digest_gpu,
		.numbers = TEXTS("speed", "width", "max_read_request"),
		.booleans = TEXTS("ats"),
		.v1 = {6},
	},
	{
		.name = "acs",
		.parse = parse_acs,
		.digest = digest_acs,
		.booleans = TEXTS("acs"),
		.v1 = {7},
	},
	{0},
};

const struct source_schema pcie_schema = {
	.name = "pcie",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct pcie_spec),
	.default_section = &(const struct pcie_spec){SPEC_PCIE_UNSET, .acs = UNKNOWN},
	.common_counters = TEXTS("aer_correctable", "aer_nonfatal"),
	.default_limits = default_limits,
	.member = "pci",
	.traits = pcie_traits,
};
