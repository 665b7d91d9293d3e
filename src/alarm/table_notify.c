/* Decides which notices are due, by the rules at the top of table.c. */
#include "alarm/table_private.h"
#include "base/text.h"

enum notice_flags { RAISED = 0, REPEAT = 1, RESOLVED = 2, QUIET = 4 };

static int add_notice(const struct alarm *alarm, json_t *labels, unsigned flags, struct instant now,
		      json_t *notices)
{
	json_t *notice =
		json_pack("{s:s, s:s, s:b, s:b, s:o, s:o, s:O, s:O}", "id", alarm->id, "status",
			  flags & RESOLVED ? "resolved" : "firing", "repeat", flags & REPEAT,
			  "quiet", flags & QUIET, "since", json_time(alarm->began.wall), "time",
			  json_time(now.wall), "labels", labels, "annotations",
			  json_object_get(alarm->description, "annotations"));

	return json_array_append_new(notices, alarm_table_with_user(notice, alarm));
}

static bool severity_changed(const struct alarm *alarm)
{
	return !text_equal(json_get_text(alarm->sent_labels, "severity"),
			   alarm_label(alarm->description, "severity"));
}

static int64_t due(const struct alarm_table *table, const struct alarm *alarm, bool muted)
{
	const struct alarm_table_rules *rules = &table->rules;
	bool unknown = text_starts(alarm->id, ALARM_UNKNOWN "/");

	if (!alarm->active)
		return INT64_MIN;
	if (alarm->sent_labels && !muted && (alarm->repeat_after_mute || severity_changed(alarm)))
		return INT64_MIN;
	if (alarm->sent_labels)
		return alarm->sent_at + rules->repeat;
	if (muted)
		return ALARM_TABLE_NEVER;
	if (alarm->expires != ALARM_TABLE_NEVER)
		return alarm->began.mono;
	return alarm->began.mono +
	       (unknown && rules->unknown_wait > rules->wait ? rules->unknown_wait : rules->wait);
}

static int64_t refresh_due(const struct alarm_table *table, const struct alarm *alarm)
{
	return alarm->sent_labels && table->rules.refresh
		       ? alarm->refreshed_at + table->rules.refresh
		       : ALARM_TABLE_NEVER;
}

/* To Alertmanager a new severity is a new alert, so the old one is resolved quietly. */
static int fire(struct alarm *alarm, const json_t *node, struct instant now, json_t *notices)
{
	json_t *labels = json_object();

	if (json_object_update(labels, (json_t *)node) < 0 ||
	    json_object_update(labels, json_object_get(alarm->description, "labels")) < 0 ||
	    (alarm->sent_labels &&
	     add_notice(alarm, alarm->sent_labels, RESOLVED | QUIET, now, notices) < 0) ||
	    add_notice(alarm, labels, RAISED, now, notices) < 0) {
		json_decref(labels);
		return -1;
	}
	json_decref(alarm->sent_labels);
	alarm->sent_labels = labels;
	return 0;
}

static int notify(struct alarm *alarm, const json_t *node, bool muted, struct instant now,
		  json_t *notices)
{
	if (!alarm->active)
		return alarm->sent_labels
			       ? add_notice(alarm, alarm->sent_labels, RESOLVED, now, notices)
			       : 0;
	/* Without a repeat, Alertmanager would expire the alert and announce a false recovery. */
	if (muted)
		return add_notice(alarm, alarm->sent_labels, REPEAT | QUIET, now, notices);
	if (!alarm->sent_labels || severity_changed(alarm))
		return fire(alarm, node, now, notices);
	return add_notice(alarm, alarm->sent_labels, REPEAT, now, notices);
}

int alarm_table_advance(struct alarm_table *table, const json_t *node, bool muted,
			struct instant now, json_t *notices)
{
	for (size_t i = 0; i < table->count;) {
		struct alarm *alarm = &table->alarms[i];

		if (alarm->expires <= now.mono)
			alarm->active = false;
		if (due(table, alarm, muted) <= now.mono) {
			if (notify(alarm, node, muted, now, notices) < 0)
				return -1;
			alarm->sent_at = alarm->refreshed_at = now.mono;
			table->changed = true;
		} else if (refresh_due(table, alarm) <= now.mono) {
			if (add_notice(alarm, alarm->sent_labels, REPEAT | QUIET, now, notices) < 0)
				return -1;
			alarm->refreshed_at = now.mono;
		}
		alarm->repeat_after_mute = muted;
		if (alarm->active)
			i++;
		else
			alarm_table_remove(table, i);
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

int alarm_table_list_firing(const struct alarm_table *table, struct instant now, json_t *notices)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->alarms[i].sent_labels &&
		    add_notice(&table->alarms[i], table->alarms[i].sent_labels, RAISED, now,
			       notices) < 0)
			return -1;
	return 0;
}
