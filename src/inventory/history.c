/* Which history belongs to which port, as cards are renamed, moved, replaced and reloaded. */
#include <stdlib.h>
#include <string.h>

#include "judge/evaluation.h"
#include "source/rdma/codes.h"

/* How long the findings of a port that is gone stay open, as during a driver reload. */
#define SHORT_ABSENCE (10 * MINUTE)
/* How long its history waits for it. */
#define LONG_ABSENCE (30 * DAY)
/* A counter's interval is excused if more than this much of it lay in maintenance. */
#define MAINTENANCE_OVERLAP (2 * SECOND)

int64_t history_time(const struct evaluation *evaluation, int64_t mono)
{
	return evaluation->memory->clock - (evaluation->memory->instant.mono - mono);
}

bool history_is_excused(const struct evaluation *evaluation, int64_t since)
{
	int64_t last = evaluation->memory->maintenance_at;

	return evaluation->maintenance || (last && since && last - since > MAINTENANCE_OVERLAP);
}

static bool both(const char *a, const char *b)
{
	return a[0] && b[0];
}

/* The "00.1" of an address, which a card keeps in any slot. */
static const char *function_of(const char *address)
{
	const char *colon = strrchr(address, ':');

	return colon ? colon + 1 : "";
}

/* By the best name that both have. */
static bool is_same_port(const struct port_history *history, const struct judged_port *judged)
{
	const struct device *device = judged->device;

	if (history->number != judged->port->number)
		return false;
	if (both(history->serial, device->serial))
		return text_equal(history->serial, device->serial) &&
		       text_equal(function_of(history->pci), function_of(device->pci));
	if (both(history->guid, device->guid))
		return text_equal(history->guid, device->guid);
	if (both(history->pci, device->pci))
		return text_equal(history->pci, device->pci);
	return text_equal(history->device, device->name);
}

/* The search starts at `*next`, just after the last hit, since the order seldom changes. */
static void claim(struct judge_memory *memory, struct judged_port *judged, bool by_name,
		  size_t *next)
{
	for (size_t i = 0; !judged->history && i < memory->port_count; i++) {
		size_t index = (*next + i) % memory->port_count;
		struct port_history *history = &memory->ports[index];

		if (history->claimed ||
		    (by_name && !text_equal(history->device, judged->device->name)) ||
		    !is_same_port(history, judged))
			continue;
		history->claimed = true;
		judged->history = history;
		*next = index + 1;
	}
}

/* Ports that kept their names choose first, in case two cards show one serial number. */
static size_t claim_all(struct evaluation *evaluation)
{
	size_t next = 0, strangers = 0;

	for (size_t i = 0; i < evaluation->memory->port_count; i++)
		evaluation->memory->ports[i].claimed = false;
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		judged->history = NULL;
		claim(evaluation->memory, judged, true, &next);
	}
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		claim(evaluation->memory, judged, false, &next);
		strangers += !judged->history;
	}
	return strangers;
}

static void remember(struct judge_memory *memory, char *text, size_t size, const char *seen)
{
	if (!seen[0] || text_equal(text, seen))
		return;
	text_copy(text, size, seen);
	memory->changed = true;
}

#define REMEMBER(memory, array, seen) remember((memory), (array), sizeof(array), (seen))

static void identify(struct judge_memory *memory, struct port_history *history,
		     const struct judged_port *judged)
{
	const struct far_end *far_end = &judged->port->far_end;

	history->number = judged->port->number;
	TEXT_SET(history->group, judged->group ? judged->group->name : "");
	REMEMBER(memory, history->device, judged->device->name);
	REMEMBER(memory, history->pci, judged->device->pci);
	REMEMBER(memory, history->serial, judged->device->serial);
	REMEMBER(memory, history->guid, judged->device->guid);
	REMEMBER(memory, history->netdev, judged->port->netdev);
	REMEMBER(memory, history->far_end.name, far_end->name);
	REMEMBER(memory, history->far_end.id, far_end->id);
	REMEMBER(memory, history->far_end.port, far_end->port);
}

static void admit_strangers(struct evaluation *evaluation)
{
	struct judge_memory *memory = evaluation->memory;

	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		struct port_history *history;

		if (judged->history || memory->port_count >= MAX_PORT_HISTORIES)
			continue;
		history = ARRAY_PUSH(memory->ports, memory->port_count);
		if (!history) {
			evaluation->failed = true;
			break;
		}
		history->flap.running = UNKNOWN;
		history->seen_at = memory->clock;
		identify(memory, history, judged);
	}
	claim_all(evaluation); /* the array may have moved */
}

static bool has_other_counters(const struct port_history *history, const struct judged_port *judged)
{
	return !history->present || history->generation != judged->device->generation ||
	       history->member_count != (int)judged->port->member_count ||
	       (judged->port->netdev[0] && !text_equal(history->netdev, judged->port->netdev));
}

static void follow(struct judge_memory *memory, struct judged_port *judged)
{
	struct port_history *history = judged->history;

	if (!judged->dead && has_other_counters(history, judged)) {
		port_history_restart(history);
		history->generation = judged->device->generation;
		history->member_count = (int)judged->port->member_count;
		history->present = true;
		memory->changed = true;
	}
	identify(memory, history, judged);
	history->seen_at = memory->clock;
	if (judged->device->jobs[0]) {
		TEXT_SET(history->jobs, judged->device->jobs);
		history->jobs_at = memory->clock;
	}
	judged->fresh =
		judged->port->counters_at && judged->port->counters_at != history->counters_at;
	history->counters_at = judged->port->counters_at;
}

static bool is_latched(const struct port_history *history)
{
	for (size_t i = 0; i < history->meter_count; i++)
		if (meter_tripped(&history->meters[i]))
			return true;
	return history->flap.flapping;
}

/* Whether its name or slot is in use: by another card, or by itself now that it is not judged. */
static bool is_displaced(const struct snapshot *snapshot, const struct port_history *history)
{
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (device->port_count &&
		    (both(device->pci, history->pci) ? text_equal(device->pci, history->pci)
						     : text_equal(device->name, history->device)))
			return true;
	}
	return false;
}

static void miss(struct evaluation *evaluation, struct port_history *history)
{
	char subject[SUBJECT_SIZE];

	evaluation->memory->changed |= history->present;
	history->present = false;
	if (!is_latched(history) || evaluation->memory->clock - history->seen_at > SHORT_ABSENCE ||
	    is_displaced(evaluation->snapshot, history))
		return;
	TEXT_FORMAT(subject, "%s:%d", history->device, history->number);
	evaluation_keep_open(evaluation, &code_link_flap, subject);
	evaluation_keep_open(evaluation, &code_counter_rate, subject);
}

static void forget_the_long_gone(struct judge_memory *memory)
{
	for (size_t i = memory->port_count; i--;) {
		struct port_history *history = &memory->ports[i];

		if (history->present || memory->clock - history->seen_at < LONG_ABSENCE)
			continue;
		free(history->meters);
		ARRAY_REMOVE(memory->ports, memory->port_count, i);
	}
}

void history_follow(struct evaluation *evaluation)
{
	struct judge_memory *memory = evaluation->memory;

	forget_the_long_gone(memory);
	if (claim_all(evaluation))
		admit_strangers(evaluation);
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->history)
			follow(memory, judged);
	for (size_t i = 0; i < memory->port_count; i++)
		if (!memory->ports[i].claimed)
			miss(evaluation, &memory->ports[i]);
}

const struct port_history *history_of_absent(const struct judge_memory *memory, const char *name,
					     int port)
{
	const struct port_history *last = NULL;

	for (size_t i = 0; memory && i < memory->port_count; i++) {
		const struct port_history *history = &memory->ports[i];

		if (!history->claimed && (port == UNKNOWN || port == history->number) &&
		    (text_equal(history->device, name) || text_equal(history->pci, name)) &&
		    (!last || history->seen_at > last->seen_at))
			last = history;
	}
	return last;
}
