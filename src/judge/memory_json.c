/* The stored form of the memory: its format number, and what a later release left in it. */
#include <errno.h>
#include <inttypes.h>

#include "base/array.h"
#include "judge/memory.h"
#include "judge/memory_unknown.h"

enum { FORMAT_VERSION = 1 };

json_t *judge_memory_to_json(const struct judge_memory *memory)
{
	json_t *json = state_to_json(memory_fields, memory);

	if (json_object_set_new(json, "version", json_integer(FORMAT_VERSION)) == 0 &&
	    unknown_put_members(json, memory->unknown_members) == 0 &&
	    unknown_put_entries(json, memory->unknown_entries) == 0)
		return json;
	json_decref(json);
	return NULL;
}

/* The source whose table has the code, as a set. It is empty for a shared code. */
static unsigned sources_of_code(const struct code *code)
{
	FOR_EACH_SOURCE (source)
		for (const struct code *const *own = source_schemas[source->id]->codes; *own; own++)
			if (*own == code)
				return SOURCE_BIT(source->id);
	return 0;
}

/* Fills in what earlier releases did not store. */
static void upgrade(struct judge_memory *memory)
{
	for (size_t i = 0; i < memory->open_count; i++) {
		struct finding *finding = &memory->open[i].finding;

		if (!finding->sources)
			finding->sources = sources_of_code(finding->code);
	}
	for (size_t i = 0; i < RULES_COUNT; i++)
		if (rules_of(i)->upgrade)
			rules_of(i)->upgrade(memory);
}

static int read_memory(struct judge_memory *memory, json_t *stored, struct error *err)
{
	json_t *known;

	memory->unknown_entries = json_object();
	if (!stored || !memory->unknown_entries ||
	    unknown_take_entries(stored, memory->unknown_entries) < 0)
		return error_no_memory(err);
	if (state_from_json(memory_fields, memory, stored, err) < 0)
		return -1;
	latches_compact(&memory->latches); /* those without a code */
	for (size_t i = memory->open_count; i--;)
		if (!memory->open[i].finding.code)
			ARRAY_REMOVE(memory->open, memory->open_count, i);
	for (size_t i = memory->held.count; i--;)
		if (!memory->held.items[i].finding.code)
			ARRAY_REMOVE(memory->held.items, memory->held.count, i);
	upgrade(memory);
	known = state_to_json(memory_fields, memory);
	memory->unknown_members = known ? unknown_members(stored, known) : NULL;
	json_decref(known);
	return memory->unknown_members ? 0 : error_no_memory(err);
}

struct judge_memory *judge_memory_from_json(const json_t *json, struct error *err)
{
	int64_t version = json_get_int(json, "version", 0);
	struct judge_memory *memory;
	json_t *stored;

	if (version != FORMAT_VERSION) {
		errno = version > FORMAT_VERSION ? ENOTSUP : EINVAL;
		error_set(err,
			  "the judge's stored memory has format %" PRId64 ", and this version "
			  "of Ripstop reads format %d",
			  version, FORMAT_VERSION);
		return NULL;
	}
	memory = judge_memory_create();
	stored = json_deep_copy(json);
	if (!memory) {
		error_no_memory(err);
	} else if (read_memory(memory, stored, err) < 0) {
		judge_memory_destroy(memory);
		memory = NULL;
	}
	json_decref(stored);
	return memory;
}
