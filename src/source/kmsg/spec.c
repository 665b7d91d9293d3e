#include "source/kmsg/spec.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/kmsg/codes.h"
#include "source/source.h"
#include "spec/key.h"

KMSG_CODES(CODE_DEFINE)
static const struct code *const codes[] = {KMSG_CODES(CODE_ENTRY) NULL};

struct kmsg_spec {
	struct xid_override *overrides;
	size_t count;
};

const struct xid_override *xid_override(const struct spec *spec, const struct code *code,
					int number)
{
	const struct kmsg_spec *own = spec_section(spec, SOURCE_KMSG);

	for (size_t i = 0; i < own->count; i++)
		if (own->overrides[i].code == code && own->overrides[i].number == number)
			return &own->overrides[i];
	return NULL;
}

/* A number may have only one spelling, because layers are merged by the text of their keys. */
static int parse_override(const struct yaml *node, const struct code *code, struct kmsg_spec *spec,
			  struct error *err)
{
	static const char *const choices[] = {"info", "warning", "critical", "off", NULL};
	size_t digits = strspn(node->key, DIGITS);
	struct xid_override *xid;

	if (!digits || digits > 5 || node->key[digits] || node->key[0] == '0')
		return yaml_error(
			node, err,
			"expected one number from 1 to 99999 as the key, without leading zeros");
	if (!(xid = ARRAY_PUSH(spec->overrides, spec->count)))
		return error_no_memory(err);
	*xid = (struct xid_override){code, (int)strtol(node->key, NULL, 10), XID_OFF};
	if (spec_is_word(node, SPEC_OFF_WORDS))
		return 0;
	return yaml_choice(node, choices, &xid->severity, err);
}

static int parse_xid(const struct yaml *node, void *section, struct error *err)
{
	return parse_override(node, &code_gpu_xid, section, err);
}

static int parse_sxid(const struct yaml *node, void *section, struct error *err)
{
	return parse_override(node, &code_nvswitch_error, section, err);
}

static uint64_t digest_overrides(uint64_t hash, const struct kmsg_spec *spec,
				 const struct code *code)
{
	uint64_t named = spec_digest_text(hash, code->name), sum = 0;

	for (size_t i = 0; i < spec->count; i++) {
		const struct xid_override *xid = &spec->overrides[i];

		if (xid->code == code)
			sum += hash64_integer(hash64_integer(named, xid->number), xid->severity);
	}
	return sum;
}

static uint64_t digest_xids(uint64_t hash, const void *section)
{
	return digest_overrides(hash, section, &code_gpu_xid);
}

static uint64_t digest_sxids(uint64_t hash, const void *section)
{
	return digest_overrides(hash, section, &code_nvswitch_error);
}

static void free_section(void *section)
{
	struct kmsg_spec *spec = section;

	free(spec->overrides);
}

static const struct spec_key keys[] = {
	{"xids", .parse_entry = parse_xid, .digest = digest_xids, .v1 = {12, .summed = true}},
	{"sxids", .parse_entry = parse_sxid, .digest = digest_sxids, .v1 = {13, .summed = true}},
	{0},
};

const struct source_schema kmsg_schema = {
	.name = "kmsg",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct kmsg_spec),
	.default_section = &(const struct kmsg_spec){0},
	.free_section = free_section,
};
