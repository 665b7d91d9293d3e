/* What happened to a watch, as an event for the journal and as an alert for the job. Any thread. */
#ifndef RIPSTOP_WATCH_NOTICE_H
#define RIPSTOP_WATCH_NOTICE_H

#include "model/event.h"
#include "watch/client.h"
#include "watch/proc.h"

#define EVENT_WATCH_SUSPENDED "watch_suspended"
#define EVENT_WATCH_ENDED "watch_ended"

/* A watch has "ended" if it goes away while it is stalled or suspended. */
enum notice_kind {
	NOTICE_ENDED,
	NOTICE_STALLED = RIPSTOP_STALLED,
	NOTICE_RESUMED = RIPSTOP_RESUMED,
	NOTICE_DIED = RIPSTOP_DIED,
	NOTICE_SUSPENDED = RIPSTOP_SUSPENDED,
	NOTICE_KINDS
};
extern const char *const notice_names[]; /* the kinds of their events */

/* A notice is cheap to make. Its event is built later, on the agent's loop. */
struct notice {
	enum notice_kind kind;
	struct instant time;
	int64_t silence;
	struct watch watch; /* with the status that it had before */
	struct activity activity;
	char job[RIPSTOP_JOB_MAX + 1];
	int64_t rank;
	uid_t uid;
	pid_t pid;
	uint32_t process; /* tells processes apart where pids do not */
	uint32_t slot;
	bool unseen; /* it died while no agent ran, so earlier than `time` */
};

/* A copy of a live watch, from which another thread can write its entry in GET /v1/watches. */
struct watch_entry {
	struct notice notice;
	int64_t deadline; /* wall clock */
};

struct watch_list {
	struct watch_entry *items;
	size_t count;
};

struct notice notice_of(enum notice_kind kind, const struct watch_client *client,
			const struct watch *watch, struct instant now);
struct ripstop_alert notice_alert(const struct notice *notice);
/* On the wall clock. */
int64_t notice_last_beat(const struct notice *notice);
struct watch_entry watch_entry_of(const struct watch_client *client, const struct watch *watch,
				  struct instant now);
/* Both return NULL without memory. */
json_t *notice_event(const struct notice *notice);
json_t *watch_to_json(const struct watch_entry *entry);

#endif
