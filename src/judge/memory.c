/* The memory's life: its clock, reboots, and what `ripstop clear` takes from it. */
#include <errno.h>
#include <stdlib.h>

#include "judge/evaluation.h"
#include "source/rdma/codes.h"
#include "source/report/codes.h"

#define STORE_CLIMBS_EVERY MINUTE
#define ALL_READ (5 * MINUTE)
#define LONGEST_GAP (3650 * DAY)
/* A driver that unloads takes its links down first. That is no drop. */
#define SHUTDOWN_TIME (5 * SECOND)

struct judge_memory *judge_memory_create(void)
{
	return calloc(1, sizeof(struct judge_memory));
}

void judge_memory_destroy(struct judge_memory *memory)
{
	int saved = errno;

	if (!memory)
		return;
	for (size_t i = 0; i < memory->port_count; i++)
		free(memory->ports[i].meters);
	free(memory->open);
	free(memory->ports);
	free(memory->functions);
	free(memory->latches);
	free(memory->reports);
	free(memory->logged);
	json_decref(memory->unknown_entries);
	json_decref(memory->unknown_members);
	free(memory);
	errno = saved;
}

struct judge_memory *judge_memory_copy(const struct judge_memory *memory)
{
	struct judge_memory *copy = malloc(sizeof *copy);
	int rc;

	if (!copy)
		return NULL;
	*copy = *memory;
	rc = ARRAY_COPY(copy->open, memory->open, memory->open_count);
	rc |= ARRAY_COPY(copy->ports, memory->ports, memory->port_count);
	rc |= ARRAY_COPY(copy->functions, memory->functions, memory->function_count);
	rc |= ARRAY_COPY(copy->latches, memory->latches, memory->latch_count);
	rc |= ARRAY_COPY(copy->reports, memory->reports, memory->report_count);
	rc |= ARRAY_COPY(copy->logged, memory->logged, memory->logged_count);
	copy->unknown_entries = json_deep_copy(memory->unknown_entries);
	copy->unknown_members = json_deep_copy(memory->unknown_members);
	rc |= memory->unknown_entries && !(copy->unknown_entries && copy->unknown_members);
	for (copy->port_count = 0; rc == 0 && copy->port_count < memory->port_count;
	     copy->port_count++) {
		struct port_history *port = &copy->ports[copy->port_count];

		rc = ARRAY_COPY(port->meters, port->meters, port->meter_count);
	}
	if (rc == 0)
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

/* Once every counter has been read again, no stored reading may seem to precede maintenance. */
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
	for (size_t i = 0; memory && i < memory->open_count; i++)
		if (memory->open[i].finding.code == code &&
		    text_equal(memory->open[i].finding.subject, subject))
			return &memory->open[i];
	return NULL;
}

static bool port_history_is(const struct port_history *history, const char *subject)
{
	char name[SUBJECT_SIZE];

	TEXT_FORMAT(name, "%s:%d", history->device, history->number);
	return text_equal(name, subject);
}

void port_history_restart(struct port_history *history)
{
	struct flap_history *flap = &history->flap;

	for (int witness = 0; witness < WITNESS_COUNT; witness++) {
		struct window *drops = &flap->drops[witness];
		struct span *last = drops->count ? &drops->spans[drops->count - 1] : NULL;

		flap->baselines[witness].known = false;
		if (flap->running == false && last &&
		    history->seen_at - last->to <= SHUTDOWN_TIME && --last->amount <= 0)
			drops->count--;
	}
	flap->running = UNKNOWN;
	for (size_t i = 0; i < history->meter_count; i++)
		history->meters[i].baseline.known = false;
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
	memory->next_record = 0;
	memory->latch_count = 0;
	json_object_del(memory->unknown_entries, "latches");
	unknown_release(memory->unknown_entries, NULL);
	memory->logged_count = 0;
	memory->function_count = 0;
	for (size_t i = 0; i < memory->port_count; i++)
		port_history_restart(&memory->ports[i]);
	for (size_t i = 0; i < memory->open_count; i++)
		if (memory->open[i].finding.code == &code_pcie_errors)
			memory->open[i].released = true;
	memory->changed = true;
}

void memory_advance(struct judge_memory *memory, const struct snapshot *snapshot,
		    struct instant now)
{
	bool rebooted = memory->started && has_rebooted(memory, snapshot, now);
	int64_t gap = now.mono - memory->instant.mono;

	/* Only the wall clock spans a reboot. It is trusted for nothing else. */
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

static void release_port(struct port_history *port, const struct code *code)
{
	if (code == &code_link_flap) {
		port->flap.flapping = false;
		for (int witness = 0; witness < WITNESS_COUNT; witness++)
			port->flap.drops[witness].count = 0;
	}
	for (size_t i = 0; code == &code_counter_rate && i < port->meter_count; i++)
		meter_release(&port->meters[i]);
}

static void release_function(struct function_history *function)
{
	function->forgiven = function->fatal;
	for (size_t i = 0; i < COUNT(function->meters); i++)
		meter_release(&function->meters[i]);
}

static void release(struct judge_memory *memory, const struct code *code, const char *subject)
{
	for (size_t i = 0; i < memory->port_count; i++)
		if (port_history_is(&memory->ports[i], subject))
			release_port(&memory->ports[i], code);
	for (size_t i = 0; code == &code_pcie_errors && i < memory->function_count; i++)
		if (same_card(memory->functions[i].address, subject))
			release_function(&memory->functions[i]);
	for (size_t i = memory->latch_count; i--;)
		if (memory->latches[i].code == code &&
		    same_card(memory->latches[i].address, subject))
			ARRAY_REMOVE(memory->latches, memory->latch_count, i);
	for (size_t i = 0; i < memory->logged_count; i++)
		if (same_card(memory->logged[i].address, subject)) {
			memory->logged[i].recoveries = 0;
			if (code == &code_pcie_errors)
				memory->logged[i].recovered_pcie_errors = 0;
		}
	if (code == &code_unreadable)
		unknown_release(memory->unknown_entries, subject);
	if (code == &code_reported)
		judge_report_ok(memory, subject, NULL);
}

/* People know a part by any of its names. */
static bool is_about(const struct finding *finding, const char *name)
{
	return !name || text_equal(finding->subject, name) ||
	       (name[0] && (text_equal(finding->device, name) || text_equal(finding->pci, name)));
}

int judge_clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	int count = 0;

	for (size_t i = 0; i < memory->open_count; i++) {
		struct open_finding *open = &memory->open[i];

		if (open->finding.code != code || !is_about(&open->finding, subject))
			continue;
		release(memory, code, open->finding.subject);
		open->released = true;
		memory->changed = true;
		count++;
	}
	return count;
}
