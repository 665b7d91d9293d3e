/*
 * An alarm is identified by its name and subject, and is in one of three states:
 *
 *   pending   `active`, without `sent_labels`. The fault exists, and no receiver knows of it yet.
 *   firing    `active`, with `sent_labels`. Its "firing" notice has been queued.
 *   ended     not `active`. The next alarm_table_advance removes it, and queues "resolved" if it
 *             had fired. The same fault after that is a new alarm.
 *
 * This file starts and ends alarms:
 *
 * - A finding above info, or the verdict unknown, is active for as long as judgements include it.
 * - An event's alarm is active until another event or `ripstop clear` ends it, or until its time to
 *   live has passed. Jobs can cause events, so the number of these alarms is limited; see table.h.
 *
 * table_notify.c decides when the receivers are notified:
 *
 * - A pending alarm fires after `rules.wait`, or at once if it has a time to live. The alarm for
 *   the verdict unknown waits for `rules.unknown_wait`, if that is longer.
 * - A firing alarm is repeated every `rules.repeat`. In between, a quiet notice goes out every
 *   `rules.refresh`, for an Alertmanager that has restarted and forgotten it.
 * - Labels identify an alert in Alertmanager, so they are fixed when the alarm fires. If its
 *   severity changes, the old alert is resolved quietly and a new one fires.
 * - While muted (in the boot grace or a maintenance) nothing fires and repeats are quiet, but
 *   alarms still resolve. Whatever is still active afterwards fires or is repeated then.
 */
#include "alarm/table.h"

#include <errno.h>
#include <stdlib.h>

#include "alarm/table_private.h"
#include "base/array.h"
#include "base/text.h"

struct alarm_table *alarm_table_create(const struct alarm_table_rules *rules)
{
	struct alarm_table *table = calloc(1, sizeof *table);

	if (table)
		table->rules = *rules;
	return table;
}

void alarm_table_remove(struct alarm_table *table, size_t index)
{
	json_decref(table->alarms[index].description);
	json_decref(table->alarms[index].sent_labels);
	ARRAY_REMOVE(table->alarms, table->count, index);
	table->changed = true;
}

void alarm_table_destroy(struct alarm_table *table)
{
	if (!table)
		return;
	while (table->count)
		alarm_table_remove(table, table->count - 1);
	free(table->alarms);
	free(table);
}

/* Skips ended alarms, which only wait for their "resolved" notice. */
static struct alarm *find_open(const struct alarm_table *table, const char *id)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->alarms[i].active && text_equal(table->alarms[i].id, id))
			return &table->alarms[i];
	return NULL;
}

static void id_of(const json_t *description, char id[ID_SIZE])
{
	text_format(id, ID_SIZE, "%s/%s", alarm_label(description, "alertname"),
		    alarm_label(description, "subject"));
}

struct alarm *alarm_table_add(struct alarm_table *table, json_t *description, bool by_event,
			      int64_t user, struct instant now)
{
	struct alarm *alarm = ARRAY_PUSH(table->alarms, table->count);

	if (!alarm)
		return NULL;
	*alarm = (struct alarm){.by_event = by_event,
				.user = user,
				.active = true,
				.began = now,
				.expires = ALARM_TABLE_NEVER};
	alarm->description = json_incref(description);
	id_of(description, alarm->id);
	table->changed = true;
	return alarm;
}

static bool has_room(const struct alarm_table *table, int64_t user)
{
	size_t own = 0, of_users = 0;

	for (size_t i = 0; i < table->count; i++) {
		const struct alarm *alarm = &table->alarms[i];

		if (alarm->by_event && alarm->active) {
			own += alarm->user == user;
			of_users += alarm->user != EVENT_NO_USER;
		}
	}
	if (user == EVENT_NO_USER)
		return own < ALARM_TABLE_MAX_EVENT_ALARMS;
	return own + of_users < ALARM_TABLE_MAX_EVENT_ALARMS ||
	       (own < ALARM_TABLE_LEAST_PER_USER && of_users < ALARM_TABLE_MAX_USER_ALARMS);
}

/* `event` is NULL for the alarm of a judgement. */
static struct alarm *add_or_update(struct alarm_table *table, json_t *description,
				   const json_t *event, struct instant now)
{
	struct alarm *alarm;
	char id[ID_SIZE];

	id_of(description, id);
	if ((alarm = find_open(table, id))) {
		json_decref(alarm->description);
		alarm->description = json_incref(description);
		return alarm;
	}
	if (event && !has_room(table, event_user(event))) {
		errno = ENOSPC;
		return NULL;
	}
	return alarm_table_add(table, description, event != NULL, event_user(event), now);
}

static json_t *describe_all(const struct judgement *judgement)
{
	json_t *list = json_array();
	int rc = list ? 0 : -1;

	for (size_t i = 0; i < judgement->findings.count; i++)
		if (judgement->findings.items[i].severity != SEVERITY_INFO)
			rc |= json_array_append_new(
				list, alarm_of_finding(&judgement->findings.items[i]));
	if (judgement->verdict == VERDICT_UNKNOWN)
		rc |= json_array_append_new(list, alarm_of_unknown(judgement->reason));
	return json_unless_failed(list, rc);
}

static bool contains(const json_t *list, const json_t *item)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_array_get(list, i) == item)
			return true;
	return false;
}

int alarm_table_judged(struct alarm_table *table, const struct judgement *judgement,
		       struct instant now)
{
	json_t *current = describe_all(judgement);
	int rc = current ? 0 : -1;

	for (size_t i = 0; i < json_array_size(current); i++)
		if (!add_or_update(table, json_array_get(current, i), NULL, now))
			rc = -1;
	for (size_t i = 0; current && i < table->count; i++)
		if (!table->alarms[i].by_event && !contains(current, table->alarms[i].description))
			table->alarms[i].active = false;
	json_decref(current);
	return rc;
}

int alarm_table_end(struct alarm_table *table, const char *name, const char *subject)
{
	int count = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct alarm *alarm = &table->alarms[i];

		if (!alarm->by_event || !alarm->active ||
		    !text_equal(alarm_label(alarm->description, "alertname"), name) ||
		    (subject && !text_equal(alarm_label(alarm->description, "subject"), subject)))
			continue;
		alarm->active = false;
		table->changed = true;
		count++;
	}
	return count;
}

int alarm_table_event(struct alarm_table *table, const json_t *event, struct instant now)
{
	const json_t *alarm = json_object_get(event, "alarm");
	int64_t ttl = json_get_int(alarm, "ttl_ms", 0);
	struct alarm *stored;
	json_t *description;

	if (!alarm || text_equal(json_get_text(alarm, "severity"), severity_names[SEVERITY_INFO]))
		return 0;
	if (!json_is_true(json_object_get(alarm, "firing"))) {
		alarm_table_end(table, json_get_text(alarm, "name"),
				json_get_text(alarm, "subject"));
		return 0;
	}
	description = alarm_of_event(event);
	stored = description ? add_or_update(table, description, event, now) : NULL;
	json_decref(description);
	if (!stored)
		return -1;
	stored->expires = ttl > 0 ? now.mono + ttl : ALARM_TABLE_NEVER;
	table->changed = true;
	return 0;
}

json_t *alarm_table_with_user(json_t *json, const struct alarm *alarm)
{
	return alarm->user == EVENT_NO_USER ? json
					    : json_with(json, "uid", json_integer(alarm->user));
}

size_t alarm_table_count(const struct alarm_table *table, bool firing)
{
	size_t count = 0;

	for (size_t i = 0; i < table->count; i++)
		count +=
			table->alarms[i].active && (table->alarms[i].sent_labels != NULL) == firing;
	return count;
}

bool alarm_table_take_changed(struct alarm_table *table)
{
	bool changed = table->changed;

	table->changed = false;
	return changed;
}
