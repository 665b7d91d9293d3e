#include "alarm/table.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "alarm/table_private.h"

enum word { RAISED = 0, REPEAT = 1, RESOLVED = 2, QUIET = 4 };

struct alarm_table *alarm_table_create(const struct alarm_table_rules *rules)
{
	struct alarm_table *table = calloc(1, sizeof *table);

	if (table)
		table->rules = *rules;
	return table;
}

static void forget(struct alarm_table *table, size_t index)
{
	json_decref(table->alarms[index].description);
	json_decref(table->alarms[index].told);
	ARRAY_REMOVE(table->alarms, table->count, index);
	table->changed = true;
}

void alarm_table_destroy(struct alarm_table *table)
{
	if (!table)
		return;
	while (table->count)
		forget(table, table->count - 1);
	free(table->alarms);
	free(table);
}

static const char *label_of(const json_t *description, const char *name)
{
	return json_get_text(json_object_get(description, "labels"), name);
}

/* One that has ended only waits to be told: the same fault again is a new alarm. */
static struct alarm *find_open(const struct alarm_table *table, const char *id)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->alarms[i].wrong && text_equal(table->alarms[i].id, id))
			return &table->alarms[i];
	return NULL;
}

static void id_of(const json_t *description, char id[ID_SIZE])
{
	text_format(id, ID_SIZE, "%s/%s", label_of(description, "alertname"),
		    label_of(description, "subject"));
}

struct alarm *alarm_table_add(struct alarm_table *table, json_t *description, bool by_event, int64_t user,
		       struct instant now)
{
	struct alarm *alarm = ARRAY_PUSH(table->alarms, table->count);

	if (!alarm)
		return NULL;
	*alarm = (struct alarm){.by_event = by_event,
				.user = user,
				.wrong = true,
				.began = now,
				.expires = ALARM_TABLE_NEVER};
	alarm->description = json_incref(description);
	id_of(description, alarm->id);
	table->changed = true;
	return alarm;
}

static bool has_place(const struct alarm_table *table, int64_t user)
{
	size_t own = 0, of_users = 0;

	for (size_t i = 0; i < table->count; i++) {
		const struct alarm *alarm = &table->alarms[i];

		if (alarm->by_event && alarm->wrong) {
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
static struct alarm *note(struct alarm_table *table, json_t *description, const json_t *event,
			  struct instant now)
{
	struct alarm *alarm;
	char id[ID_SIZE];

	id_of(description, id);
	if ((alarm = find_open(table, id))) {
		json_decref(alarm->description);
		alarm->description = json_incref(description);
		return alarm;
	}
	if (event && !has_place(table, event_user(event))) {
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

static bool holds(const json_t *list, const json_t *item)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_array_get(list, i) == item)
			return true;
	return false;
}

int alarm_table_judged(struct alarm_table *table, const struct judgement *judgement, struct instant now)
{
	json_t *current = describe_all(judgement);
	int rc = current ? 0 : -1;

	for (size_t i = 0; i < json_array_size(current); i++)
		if (!note(table, json_array_get(current, i), NULL, now))
			rc = -1;
	for (size_t i = 0; current && i < table->count; i++)
		if (!table->alarms[i].by_event && !holds(current, table->alarms[i].description))
			table->alarms[i].wrong = false;
	json_decref(current);
	return rc;
}

int alarm_table_end(struct alarm_table *table, const char *name, const char *subject)
{
	int count = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct alarm *alarm = &table->alarms[i];

		if (!alarm->by_event || !alarm->wrong ||
		    !text_equal(label_of(alarm->description, "alertname"), name) ||
		    (subject && !text_equal(label_of(alarm->description, "subject"), subject)))
			continue;
		alarm->wrong = false;
		table->changed = true;
		count++;
	}
	return count;
}

int alarm_table_event(struct alarm_table *table, const json_t *event, struct instant now)
{
	const json_t *alarm = json_object_get(event, "alarm");
	int64_t ttl = json_get_int(alarm, "ttl_ms", 0);
	struct alarm *noted;
	json_t *description;

	if (!alarm || text_equal(json_get_text(alarm, "severity"), severity_names[SEVERITY_INFO]))
		return 0;
	if (!json_is_true(json_object_get(alarm, "firing"))) {
		alarm_table_end(table, json_get_text(alarm, "name"), json_get_text(alarm, "subject"));
		return 0;
	}
	description = alarm_of_event(event);
	noted = description ? note(table, description, event, now) : NULL;
	json_decref(description);
	if (!noted)
		return -1;
	noted->expires = ttl > 0 ? now.mono + ttl : ALARM_TABLE_NEVER;
	table->changed = true;
	return 0;
}

json_t *alarm_table_with_user(json_t *json, const struct alarm *alarm)
{
	return alarm->user == EVENT_NO_USER ? json
					    : json_with(json, "uid", json_integer(alarm->user));
}

static int tell(const struct alarm *alarm, json_t *labels, unsigned word, struct instant now,
		json_t *notices)
{
	json_t *notice =
		json_pack("{s:s, s:s, s:b, s:b, s:o, s:o, s:O, s:O}", "id", alarm->id, "status",
			  word & RESOLVED ? "resolved" : "firing", "repeat", word & REPEAT, "quiet",
			  word & QUIET, "since", json_time(alarm->began.wall), "time",
			  json_time(now.wall), "labels", labels, "annotations",
			  json_object_get(alarm->description, "annotations"));

	return json_array_append_new(notices, alarm_table_with_user(notice, alarm));
}

static bool severity_changed(const struct alarm *alarm)
{
	return !text_equal(json_get_text(alarm->told, "severity"),
			   label_of(alarm->description, "severity"));
}

static int64_t due(const struct alarm_table *table, const struct alarm *alarm, bool muted)
{
	const struct alarm_table_rules *rules = &table->rules;
	bool unknown = text_starts(alarm->id, ALARM_UNKNOWN "/");

	if (!alarm->wrong)
		return INT64_MIN;
	if (alarm->told && !muted && (alarm->pending || severity_changed(alarm)))
		return INT64_MIN;
	if (alarm->told)
		return alarm->told_at + rules->repeat;
	if (muted)
		return ALARM_TABLE_NEVER;
	if (alarm->expires != ALARM_TABLE_NEVER)
		return alarm->began.mono;
	return alarm->began.mono +
	       (unknown && rules->unknown_wait > rules->wait ? rules->unknown_wait : rules->wait);
}

static int64_t refresh_due(const struct alarm_table *table, const struct alarm *alarm)
{
	return alarm->told && table->rules.refresh ? alarm->refreshed_at + table->rules.refresh
						  : ALARM_TABLE_NEVER;
}

/* To Alertmanager another severity is another alert, so the old one is ended, quietly. */
static int fire(struct alarm *alarm, const json_t *node, struct instant now, json_t *notices)
{
	json_t *labels = json_object();

	if (json_object_update(labels, (json_t *)node) < 0 ||
	    json_object_update(labels, json_object_get(alarm->description, "labels")) < 0 ||
	    (alarm->told && tell(alarm, alarm->told, RESOLVED | QUIET, now, notices) < 0) ||
	    tell(alarm, labels, RAISED, now, notices) < 0) {
		json_decref(labels);
		return -1;
	}
	json_decref(alarm->told);
	alarm->told = labels;
	return 0;
}

static int speak(struct alarm *alarm, const json_t *node, bool muted, struct instant now,
		 json_t *notices)
{
	if (!alarm->wrong)
		return alarm->told ? tell(alarm, alarm->told, RESOLVED, now, notices) : 0;
	/* Or Alertmanager would let it lapse, and announce a recovery that did not happen. */
	if (muted)
		return tell(alarm, alarm->told, REPEAT | QUIET, now, notices);
	if (!alarm->told || severity_changed(alarm))
		return fire(alarm, node, now, notices);
	return tell(alarm, alarm->told, REPEAT, now, notices);
}

int alarm_table_advance(struct alarm_table *table, const json_t *node, bool muted, struct instant now,
		 json_t *notices)
{
	for (size_t i = 0; i < table->count;) {
		struct alarm *alarm = &table->alarms[i];

		if (alarm->expires <= now.mono)
			alarm->wrong = false;
		if (due(table, alarm, muted) <= now.mono) {
			if (speak(alarm, node, muted, now, notices) < 0)
				return -1;
			alarm->told_at = alarm->refreshed_at = now.mono;
			table->changed = true;
		} else if (refresh_due(table, alarm) <= now.mono) {
			if (tell(alarm, alarm->told, REPEAT | QUIET, now, notices) < 0)
				return -1;
			alarm->refreshed_at = now.mono;
		}
		alarm->pending = muted;
		if (alarm->wrong)
			i++;
		else
			forget(table, i);
	}
	return 0;
}

int64_t alarm_table_due(const struct alarm_table *table, bool muted)
{
	int64_t first = ALARM_TABLE_NEVER;

	for (size_t i = 0; i < table->count; i++) {
		int64_t at = due(table, &table->alarms[i], muted);

		if (at < first)
			first = at;
		if (refresh_due(table, &table->alarms[i]) < first)
			first = refresh_due(table, &table->alarms[i]);
		if (table->alarms[i].expires < first)
			first = table->alarms[i].expires;
	}
	return first;
}

int alarm_table_recap(const struct alarm_table *table, struct instant now, json_t *notices)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->alarms[i].told &&
		    tell(&table->alarms[i], table->alarms[i].told, RAISED, now, notices) < 0)
			return -1;
	return 0;
}

size_t alarm_table_count(const struct alarm_table *table, bool firing)
{
	size_t count = 0;

	for (size_t i = 0; i < table->count; i++)
		count += table->alarms[i].wrong && (table->alarms[i].told != NULL) == firing;
	return count;
}

bool alarm_table_take_changed(struct alarm_table *table)
{
	bool changed = table->changed;

	table->changed = false;
	return changed;
}
