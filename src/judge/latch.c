#include "judge/latch.h"

#include "base/array.h"

#define OWNER struct latch
const struct state_field latch_fields[] = {
	{FIELD(SOURCE_SET, source)},
	{FIELD(CODE, code)},
	{FIELD_AS("address", TEXT, subject)},
	{FIELD(NAMED, severity), .names = severity_names},
	{FIELD(NAMED, repair), .names = repair_names},
	{FIELD(TEXT, serial)},
	{FIELD(TEXT, meaning)},
	{FIELD(TEXT, line)},
	{FIELD(INT64, at)},
	{FIELD(BOOL, recovered)},
	{FIELD(INT, flags)},
	{FIELD(INT, number)},
	{0},
};
#undef OWNER

struct latch *latch_next(const struct latches *latches, enum source_id source,
			 const struct latch *after)
{
	for (size_t i = after ? (size_t)(after - latches->items) + 1 : 0; i < latches->count; i++)
		if (latches->items[i].code && latches->items[i].source == SOURCE_BIT(source))
			return &latches->items[i];
	return NULL;
}

bool latches_are_full(const struct latches *latches, enum source_id source)
{
	size_t count = 0;

	FOR_EACH_LATCH (latches, source, latch)
		count++;
	return count >= MAX_LATCHES;
}

struct latch *latch_add(struct latches *latches, enum source_id source, const struct code *code)
{
	struct latch *latch;

	latches_compact(latches);
	if ((latch = ARRAY_PUSH(latches->items, latches->count)))
		*latch = (struct latch){.source = SOURCE_BIT(source), .code = code};
	return latch;
}

void latch_end(struct latch *latch)
{
	latch->code = NULL;
}

void latches_compact(struct latches *latches)
{
	for (size_t i = latches->count; i--;)
		if (!latches->items[i].code)
			ARRAY_REMOVE(latches->items, latches->count, i);
}
