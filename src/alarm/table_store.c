/* Saves the table as JSON for the journal, and restores it. */
#include <sys/types.h>

#include "alarm/table_private.h"

static json_t *save_one(const struct alarm *alarm, struct instant now)
{
	int64_t sent_at = now.wall - (alarm->sent_labels ? now.mono - alarm->sent_at : 0);
	json_t *expires = alarm->expires == ALARM_TABLE_NEVER
				  ? json_null()
				  : json_time(now.wall + alarm->expires - now.mono);

	return json_pack("{s:O, s:b, s:b, s:o, s:O?, s:o, s:o}", "description", alarm->description,
			 "by_event", alarm->by_event, "wrong", alarm->active, "since",
			 json_time(alarm->began.wall), "told", alarm->sent_labels, "told_at",
			 json_time(sent_at), "expires", expires);
}

json_t *alarm_table_save(const struct alarm_table *table, struct instant now)
{
	json_t *saved = json_array();

	for (size_t i = 0; i < table->count; i++) {
		if (json_array_append_new(saved,
					  alarm_table_with_user(save_one(&table->alarms[i], now),
								&table->alarms[i])) < 0) {
			json_decref(saved);
			return NULL;
		}
	}
	return saved;
}

/* The monotonic clock restarts at a boot, so a saved time is restored by its age. */
static struct instant restored(const json_t *saved, const char *key, struct instant now)
{
	int64_t wall = json_get_time(saved, key, now.wall);

	return (struct instant){now.mono - (wall < now.wall ? now.wall - wall : 0), wall};
}

/* Older versions stored no user. Their watch alarms must not count against the agent's limit. */
static int64_t saved_user(const json_t *saved, const json_t *description)
{
	if (event_user(saved) == EVENT_NO_USER &&
	    json_object_get(json_object_get(description, "labels"), "watch"))
		return (uid_t)-1;
	return event_user(saved);
}

static int restore_one(struct alarm_table *table, const json_t *saved, struct instant now)
{
	json_t *description = json_object_get(saved, "description");
	json_t *sent_labels = json_object_get(saved, "told");
	struct alarm *alarm;

	if (!json_is_object(json_object_get(description, "labels")) ||
	    !json_is_object(json_object_get(description, "annotations")))
		return 0;
	alarm = alarm_table_add(table, description,
				json_is_true(json_object_get(saved, "by_event")),
				saved_user(saved, description), restored(saved, "since", now));
	if (!alarm)
		return -1;
	alarm->active = json_is_true(json_object_get(saved, "wrong"));
	alarm->sent_labels = json_is_object(sent_labels) ? json_incref(sent_labels) : NULL;
	alarm->sent_at = restored(saved, "told_at", now).mono;
	alarm->refreshed_at = now.mono;
	if (json_is_string(json_object_get(saved, "expires")))
		alarm->expires = now.mono + json_get_time(saved, "expires", now.wall) - now.wall;
	return 0;
}

int alarm_table_restore(struct alarm_table *table, const json_t *saved, struct instant now)
{
	for (size_t i = 0; i < json_array_size(saved); i++)
		if (restore_one(table, json_array_get(saved, i), now) < 0)
			return -1;
	return 0;
}
