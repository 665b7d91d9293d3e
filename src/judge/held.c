#include "judge/held.h"

#include <errno.h>

#include "base/array.h"
#include "base/text.h"
#include "judge/memory.h"

#define OWNER struct held
const struct state_field held_fields[] = {
	{FIELD(FINDING, finding)},
	{FIELD(NAMED, max_severity), .names = severity_names},
	{FIELD(INT64, ttl)},
	{FIELD(BOOL, judged)},
	{FIELD(INT64, at)},
	{FIELD(INT, port)},
	{FIELD(TEXT, guid)},
	{FIELD(BOOL, away)},
	{0},
};
#undef OWNER

const struct held *held_find(const struct judge_memory *memory, const struct code *code,
			     const char *subject)
{
	for (size_t i = 0; i < memory->held.count; i++) {
		const struct held *held = &memory->held.items[i];

		if (!held->away && held->finding.code == code &&
		    text_equal(held->finding.subject, subject))
			return held;
	}
	return NULL;
}

bool held_end(struct judge_memory *memory, const struct code *code, const char *subject)
{
	struct held_list *list = &memory->held;
	const struct held *held = held_find(memory, code, subject);

	if (!held)
		return false;
	ARRAY_REMOVE(list->items, list->count, (size_t)(held - list->items));
	memory->changed = true;
	return true;
}

int held_raise(struct judge_memory *memory, const struct finding *finding,
	       enum severity max_severity, int64_t ttl, struct error *err)
{
	struct held_list *list = &memory->held;
	struct held *held;

	held_end(memory, finding->code, finding->subject);
	if (list->count >= MAX_HELD) {
		error_set(err, "%d findings are held, which is the limit; clear some first",
			  MAX_HELD);
		errno = ENOSPC;
		return -1;
	}
	if (!(held = ARRAY_PUSH(list->items, list->count)))
		return error_no_memory(err);
	*held = (struct held){*finding, max_severity, ttl};
	memory->changed = true;
	return 0;
}

void held_reboot(struct judge_memory *memory)
{
	struct held_list *list = &memory->held;

	for (size_t i = list->count; i--;)
		if (list->items[i].finding.code->flags & CODE_ENDS_AT_REBOOT)
			ARRAY_REMOVE(list->items, list->count, i);
}
