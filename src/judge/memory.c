/* The memory's life cycle: its clock, and what a reboot and `ripstop clear` remove from it. */
#include "judge/memory.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "judge/memory_unknown.h"

#define STORE_CLIMBS_EVERY MINUTE
/* Every counter has been read again by this long after maintenance. */
#define ALL_READ (5 * MINUTE)
#define LONGEST_GAP (3650 * DAY)

const struct source_rules *rules_of(size_t index)
{
	return index == INVENTORY ? &inventory_rules : sources[index].rules;
}

static const struct state_type *state_type_of(size_t index)
{
	return rules_of(index)->state;
}

#define OWNER struct open_finding
static const struct state_field open_fields[] = {
	{FIELD(FINDING, finding)},
	{FIELD_AS("sources", SOURCE_SET, finding.sources)},
	{FIELD(BOOL, released)},
	{0},
};
#undef OWNER

#define OWNER struct instant
static const struct state_field instant_fields[] = {
	{FIELD(INT64, mono)}, {FIELD(INT64, wall)}, {0}};
#undef OWNER

#define OWNER struct judge_memory
const struct state_field memory_fields[] = {
	{FIELD(BOOL, started)},
	{FIELD(INT64, clock)},
	{FIELD(STRUCT, instant), instant_fields},
	{FIELD(TEXT, boot_id)},
	{FIELD(INT64, uptime)},
	{FIELD(INT64, maintenance_at)},
	{FIELD(SOURCE_SET, sources_read)},
	{COUNTED(LIST, open, open_count, open_fields)},
	{FIELD_AS("latches", LIST, latches.items), EACH(latches.items, latch_fields),
	 offsetof(OWNER, latches.count)},
	{FIELD_AS("held", LIST, held.items), EACH(held.items, held_fields),
	 offsetof(OWNER, held.count)},
	{FIELD(PER_SOURCE, states), .type_of = state_type_of},
	{0},
};
#undef OWNER

struct judge_memory *judge_memory_create(void)
{
	struct judge_memory *memory = calloc(1, sizeof *memory);

	if (memory && state_init(memory_fields, memory) == 0)
		return memory;
	judge_memory_destroy(memory);
	return NULL;
}

void judge_memory_destroy(struct judge_memory *memory)
{
	int saved = errno;

	if (!memory)
		return;
	state_free(memory_fields, memory);
	json_decref(memory->unknown_entries);
	json_decref(memory->unknown_members);
	free(memory);
	errno = saved;
}

struct judge_memory *judge_memory_copy(const struct judge_memory *memory)
{
	struct judge_memory *copy = malloc(sizeof *copy);

	if (!copy)
		return NULL;
	*copy = *memory;
	copy->unknown_entries = json_deep_copy(memory->unknown_entries);
	copy->unknown_members = json_deep_copy(memory->unknown_members);
	if (state_deep_copy(memory_fields, copy) == 0 &&
	    (!memory->unknown_entries || (copy->unknown_entries && copy->unknown_members)))
		return copy;
	judge_memory_destroy(copy);
	return NULL;
}

bool judge_memory_changed(const struct judge_memory *memory)
{
	return memory->changed;
}

size_t judge_memory_unknown(const struct judge_memory *memory)
{
	return json_array_size(json_object_get(memory->unknown_entries, "open"));
}

void judge_memory_stored(struct judge_memory *memory)
{
	memory->changed = false;
	memory->stored_at = memory->clock;
}

void memory_note(struct judge_memory *memory, enum meter_news news)
{
	if (news == METER_TURNED ||
	    (news == METER_CLIMBING && memory->clock - memory->stored_at >= STORE_CLIMBS_EVERY))
		memory->changed = true;
}

/*
 * The time of maintenance is dropped once every counter has been read again. Otherwise, after a
 * restart, an old stored baseline would seem to span the maintenance and be excused.
 */
void memory_note_maintenance(struct judge_memory *memory, bool maintenance)
{
	if (maintenance) {
		memory->maintenance_at = memory->clock;
	} else if (memory->maintenance_at && memory->clock - memory->maintenance_at >= ALL_READ) {
		memory->maintenance_at = 0;
		memory->changed = true;
	}
}

struct open_finding *memory_find(const struct judge_memory *memory, const struct code *code,
				 const char *subject)
{
	for (size_t i = 0; i < memory->open_count; i++)
		if (memory->open[i].finding.code == code &&
		    text_equal(memory->open[i].finding.subject, subject))
			return &memory->open[i];
	return NULL;
}

static bool has_rebooted(const struct judge_memory *memory, const struct snapshot *snapshot,
			 struct instant now)
{
	if (memory->boot_id[0] && snapshot->boot_id[0])
		return !text_equal(memory->boot_id, snapshot->boot_id);
	return now.mono < memory->instant.mono ||
	       (snapshot->uptime != UNKNOWN && snapshot->uptime + SECOND < memory->uptime);
}

static void forget_boot(struct judge_memory *memory)
{
	memory->sources_read = 0;
	memory->latches.count = 0;
	json_object_del(memory->unknown_entries, "latches");
	unknown_release(memory->unknown_entries, NULL);
	for (size_t i = 0; i < memory->open_count; i++)
		if (memory->open[i].finding.code->flags & CODE_ENDS_AT_REBOOT)
			memory->open[i].released = true;
	for (size_t i = 0; i < RULES_COUNT; i++)
		if (rules_of(i)->reboot)
			rules_of(i)->reboot(memory);
	memory->changed = true;
}

void memory_advance(struct judge_memory *memory, const struct snapshot *snapshot,
		    struct instant now)
{
	bool rebooted = memory->started && has_rebooted(memory, snapshot, now);
	int64_t gap = now.mono - memory->instant.mono;

	/* Only the wall clock can measure across a reboot. It is used for nothing else. */
	if (rebooted || gap < 0)
		gap = now.wall - memory->instant.wall;
	if (rebooted)
		forget_boot(memory);
	memory->clock += gap < 0 ? 0 : gap > LONGEST_GAP ? LONGEST_GAP : gap;
	memory->instant = now;
	memory->started = true;
	if (snapshot->boot_id[0] || rebooted)
		TEXT_SET(memory->boot_id, snapshot->boot_id);
	if (snapshot->uptime != UNKNOWN)
		memory->uptime = snapshot->uptime;
}

/* The operator accepts a source that can no longer be read, or a later release's finding. */
static void release_unreadable(struct judge_memory *memory, const char *subject)
{
	FOR_EACH_SOURCE (source)
		if (text_equal(source->name, subject))
			memory->sources_read &= ~SOURCE_BIT(source->id);
	unknown_release(memory->unknown_entries, subject);
}

static void release(struct judge_memory *memory, const struct code *code, const char *subject)
{
	for (size_t i = 0; i < memory->latches.count; i++) {
		struct latch *latch = &memory->latches.items[i];

		if (latch->code == code && text_equal(latch->subject, subject))
			latch_end(latch);
	}
	for (size_t i = 0; i < RULES_COUNT; i++)
		if (rules_of(i)->clear)
			rules_of(i)->clear(memory, code, subject);
	latches_compact(&memory->latches);
	if (code == &code_unreadable)
		release_unreadable(memory, subject);
}

bool judge_clear_names(const struct finding *finding, const char *name)
{
	return !name || text_equal(finding->subject, name) ||
	       (name[0] && (text_equal(finding->device, name) || text_equal(finding->pci, name)));
}

int judge_clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	int count = 0;

	for (size_t i = 0; i < memory->open_count; i++) {
		struct open_finding *open = &memory->open[i];

		if (open->finding.code != code || !judge_clear_names(&open->finding, subject))
			continue;
		release(memory, code, open->finding.subject);
		open->released = true;
		memory->changed = true;
		count++;
	}
	return count;
}
