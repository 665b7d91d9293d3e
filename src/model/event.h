/*
 * An entry of the journal is a JSON object: {"id", "time", "kind"}, and beside those the fields of
 * its kind. finding_raised and finding_cleared carry the finding's own fields. An event about a
 * job has "job". Any thread.
 */
#ifndef RIPSTOP_MODEL_EVENT_H
#define RIPSTOP_MODEL_EVENT_H

#include "model/finding.h"

#define EVENT_FINDING_RAISED "finding_raised"
#define EVENT_FINDING_CLEARED "finding_cleared"
#define EVENT_SPEC_CHANGED "spec_changed"
#define EVENT_OOM_KILL "oom_kill"
#define EVENT_WATCH_STALLED "watch_stalled"
#define EVENT_WATCH_RESUMED "watch_resumed"
#define EVENT_WATCH_DIED "watch_died"

/* Starts an event. `message` says what happened in one line, for people. NULL without memory. */
json_t *event_create(const char *kind, int64_t wall, const char *message);
json_t *event_of_finding(const char *kind, int64_t wall, const struct finding *finding);

/*
 * Findings raise alarms by themselves. These functions make any other event start or end an alarm.
 * The alarm is identified by its name ("RipstopWatchStalled") and subject, and carries the event's
 * message.
 */
int event_start_alarm(json_t *event, const char *name, const char *subject, enum severity severity);
int event_end_alarm(json_t *event, const char *name, const char *subject);

#define EVENT_NO_USER (-1)

/*
 * An event that a user can cause at will has their "uid". It counts against that user wherever room
 * is limited, so that it never displaces the node's own events or another user's.
 */
int64_t event_user(const json_t *event);

struct user_count {
	int64_t user;
	size_t count;
};

/*
 * The user with the most events in the list, from the index `first` on. It is {EVENT_NO_USER, 0} if
 * no event has a user.
 */
struct user_count events_busiest_user(const json_t *events, size_t first);

#endif
