/*
 * The node's alarms, what the receivers have been told of each, and what to tell them next. Pure:
 * it has no clock and does no I/O. Any thread, one at a time for each table.
 */
#ifndef RIPSTOP_ALARM_TABLE_H
#define RIPSTOP_ALARM_TABLE_H

#include "alarm/alarm.h"
#include "base/clock.h"

/*
 * Limits on the alarms that events start; those of findings have none. The agent itself may have
 * MAX_EVENT_ALARMS. Users share as many again, and each may have no more than remain free. Beyond
 * that, a user still gets LEAST_PER_USER, until all users together have MAX_USER_ALARMS.
 */
#define ALARM_TABLE_MAX_EVENT_ALARMS 256
#define ALARM_TABLE_LEAST_PER_USER 8
#define ALARM_TABLE_MAX_USER_ALARMS 1024
#define ALARM_TABLE_NEVER INT64_MAX

struct alarm_table_rules {
	int64_t wait;	      /* how long something must be wrong before it alarms: `for` */
	int64_t unknown_wait; /* the same for the verdict unknown, if it is longer */
	int64_t repeat;
	int64_t refresh; /* between quiet repeats, for a receiver that forgets; 0 for none */
};

struct alarm_table;

struct alarm_table *alarm_table_create(const struct alarm_table_rules *rules);
void alarm_table_destroy(struct alarm_table *table);

/* Each of these fails only without memory, and then loses nothing that was in the table. */
int alarm_table_judged(struct alarm_table *table, const struct judgement *judgement,
		       struct instant now);
/*
 * Accepts any event. An alarm with "ttl_ms" fires without waiting, and ends by itself after that
 * time. It also fails, with ENOSPC, if the alarm would exceed the limits above.
 */
int alarm_table_event(struct alarm_table *table, const json_t *event, struct instant now);
/* Ends the alarms of that name that events started, and counts them. `subject` may be NULL. */
int alarm_table_end(struct alarm_table *table, const char *name, const char *subject);

/*
 * Appends the notices that are due, with `node` among their labels. While `muted`, alarms resolve
 * but none fires.
 */
int alarm_table_advance(struct alarm_table *table, const json_t *node, bool muted,
			struct instant now, json_t *notices);
/* When alarm_table_advance next has work, on the monotonic clock; or ALARM_TABLE_NEVER. */
int64_t alarm_table_due(const struct alarm_table *table, bool muted);
/* Appends a notice for each firing alarm, for a receiver that is new. */
int alarm_table_list_firing(const struct alarm_table *table, struct instant now, json_t *notices);

size_t alarm_table_count(const struct alarm_table *table, bool firing);
/* Whether it has changed since the last call in a way that needs saving. */
bool alarm_table_take_changed(struct alarm_table *table);
json_t *alarm_table_save(const struct alarm_table *table, struct instant now);
int alarm_table_restore(struct alarm_table *table, const json_t *saved, struct instant now);

#endif
