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
	int64_t expires;     /* from an event's time to live; else ALARM_TABLE_NEVER */
	json_t *description; /* the latest */
	json_t *sent_labels; /* the labels that it fired with; NULL while it is pending */
	int64_t sent_at;
	int64_t refreshed_at;	/* the time of its last notice of any kind; not saved */
	bool repeat_after_mute; /* a repeat is due when the muting ends */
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
/* Takes the reference, and returns it with the member that event_user reads. */
json_t *alarm_table_with_user(json_t *json, const struct alarm *alarm);

#endif
