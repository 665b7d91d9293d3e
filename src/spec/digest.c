/*
 * A fingerprint that tells a fleet's specs apart. It is taken from the parsed values, so spelling
 * and layering play no part. It is no defence against forgery.
 */
#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "spec/internal.h"

static uint64_t add_text(uint64_t hash, const char *text)
{
	return hash64_byte(hash64_text(hash, text), 0);
}

static uint64_t add_number(uint64_t hash, double number)
{
	char text[32];

	TEXT_FORMAT(text, "%.15g", number);
	return add_text(hash, text);
}

/* Where order means nothing, the items' hashes are summed. */
static uint64_t add_selectors(uint64_t hash, const struct spec_selectors *selectors)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < selectors->count; i++) {
		char text[SUBJECT_SIZE];

		spec_selector_text(&selectors->items[i], text);
		text_lower(text);
		sum += hash64_integer(add_text(HASH64_START, text), 0);
	}
	return hash64_integer(hash, sum);
}

static uint64_t add_versions(uint64_t hash, const struct spec_versions *versions)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < versions->allowed.count; i++)
		sum += hash64_integer(add_text(HASH64_START, versions->allowed.items[i]), 0);
	return hash64_integer(hash, sum);
}

/* Without boards the hash stays what it was before that key existed. */
static uint64_t add_boards(uint64_t hash, const struct strlist *boards)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < boards->count; i++) {
		char board[NAME_SIZE];

		TEXT_SET(board, boards->items[i]);
		text_lower(board);
		sum += hash64_integer(add_text(HASH64_START, board), 0);
	}
	return boards->count ? hash64_integer(add_text(hash, "board"), sum) : hash;
}

static uint64_t add_pcie(uint64_t hash, const struct spec_pcie *pcie)
{
	hash = add_number(hash, pcie->speed);
	hash = hash64_integer(hash, pcie->width);
	hash = hash64_integer(hash, pcie->max_read_request);
	return hash64_integer(hash, pcie->ats);
}

static uint64_t add_group(uint64_t hash, const struct spec_group *group)
{
	hash = add_text(hash, group->name);
	hash = add_selectors(hash, &group->ports);
	hash = hash64_integer(hash, group->count);
	hash = hash64_integer(hash, group->link_layer);
	hash = add_number(hash, group->rate_gbps);
	hash = hash64_integer(hash, group->mtu);
	hash = add_versions(hash, &group->firmware);
	hash = add_boards(hash, &group->boards);
	hash = add_pcie(hash, &group->pcie);
	hash = hash64_integer(hash, group->roce.gid);
	hash = hash64_integer(hash, group->roce.pfc);
	hash = hash64_integer(hash, group->roce.ecn);
	return hash64_integer(hash, group->severity);
}

static uint64_t add_threshold(uint64_t hash, const struct spec_threshold *threshold)
{
	hash = hash64_integer(hash, threshold->state);
	hash = add_number(hash, threshold->count);
	return hash64_integer(hash, threshold->window);
}

static uint64_t add_named(uint64_t hash, const struct spec *spec)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < spec->module_count; i++)
		sum += add_versions(add_text(HASH64_START, spec->modules[i].name),
				    &spec->modules[i].version);
	for (size_t i = 0; i < spec->counter_count; i++) {
		const struct spec_counter *counter = &spec->counters[i];

		sum += add_threshold(
			add_threshold(add_text(HASH64_START, counter->name), &counter->warning),
			&counter->critical);
	}
	for (size_t i = 0; i < spec->xid_count; i++) {
		const struct spec_xid *xid = &spec->xids[i];

		sum += hash64_integer(
			hash64_integer(add_text(HASH64_START, xid->code->name), xid->number),
			xid->severity);
	}
	/* By name, so that a release with a new code gives the same digests. */
	for (size_t i = 0; i < spec->severity_count; i++)
		sum += hash64_integer(add_text(HASH64_START, spec->severities[i].code->name),
				      spec->severities[i].severity);
	return hash64_integer(hash, sum);
}

void digest_spec(struct spec *spec)
{
	uint64_t hash = add_named(HASH64_START, spec);

	for (size_t i = 0; i < spec->group_count; i++)
		hash = add_group(hash, &spec->groups[i]);
	hash = add_selectors(hash, &spec->ignore);
	hash = hash64_integer(hash, spec->gpus.set);
	hash = hash64_integer(hash, spec->gpus.count);
	hash = add_pcie(hash, &spec->gpus.pcie);
	hash = hash64_integer(hash, spec->acs);
	hash = hash64_integer(hash, spec->boot_grace);
	hash = hash64_integer(hash, spec->flap.count);
	hash = hash64_integer(hash, spec->flap.within);
	hash = hash64_integer(hash, spec->flap.clear_after);
	TEXT_FORMAT(spec->digest, "%016" PRIx64, hash);
}
