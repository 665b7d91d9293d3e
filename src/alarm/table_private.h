/* What table.c shares with table_notify.c and table_store.c. Any thread, one at a time for each
 * table. */
#ifndef RIPSTOP_ALARM_TABLE_PRIVATE_H
#define RIPSTOP_ALARM_TABLE_PRIVATE_H

#include "alarm/table.h"

enum { ID_SIZE = 512 };

struct alarm {
	char id[ID_SIZE];
	bool by_event; /* it lasts until another event ends it, not until a judgement omits it */
	int64_t user;  /* whose job caused it, or EVENT_NO_USER */
	bool active;
	struct instant began;
	int64_t expires; /* for news of a moment, which no event will end; else ALARM_TABLE_NEVER */
	json_t *description; /* the latest */
	json_t *sent_labels; /* its labels, fixed while it fires, as they are its identity; or NULL
			      */
	int64_t sent_at;
	int64_t refreshed_at;	/* when it was last mentioned in any way; not saved */
	bool repeat_after_mute; /* a repeat, once the silence ends */
};

struct alarm_table {
	struct alarm_table_rules rules;
	struct alarm *alarms; /* oldest first */
	size_t count;
	bool changed;
};

/* NULL without memory. */
struct alarm *alarm_table_add(struct alarm_table *table, json_t *description, bool by_event,
			      int64_t user, struct instant now);
void alarm_table_remove(struct alarm_table *table, size_t index);
/* Takes the reference, and gives it back with the member that event_user reads. */
json_t *alarm_table_with_user(json_t *json, const struct alarm *alarm);

#endif
