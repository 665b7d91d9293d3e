/* What the files of the registry share. The registry's thread. */
#ifndef RIPSTOP_WATCH_PRIVATE_H
#define RIPSTOP_WATCH_PRIVATE_H

#include "watch/alert_batch.h"
#include "watch/exits.h"
#include "watch/quota.h"
#include "watch/registry.h"
#include "watch/review.h"

/* How long a client waits for /proc. After that, it goes on with those facts unknown. */
#define QUERY_TIMEOUT SECOND

struct registry {
	struct registry_options options;
	int folder;
	int timer;  /* a timerfd, because libevent's timers use the coarse clock */
	int poller; /* an epoll descriptor for the timer, the pool and each client's pidfd */
	int exits;  /* see exits.h; -1 until a client needs it, and if the kernel refuses */
	struct proc_pool *pool;
	int64_t armed; /* when the timer expires */
	int64_t tick;
	char boot[40];
	struct watch_client **clients;
	size_t count;
	size_t next_turn; /* the client at which the last run used up its time */
	struct quotas quotas;
	struct trace_store traces;
	struct alert_batch batch;
	struct live_counts counts;
	uint64_t notices;
	struct slot scratch[RIPSTOP_WATCHES_MAX];
};

/* registry.c */
void registry_wake_by(struct registry *registry, int64_t time);
/* On success the registry owns the client. */
int registry_add_client(struct registry *registry, struct watch_client *client);
void registry_remove_client(struct registry *registry, size_t index);
/* NULL if there is none, or if it is gone. */
struct watch_client *registry_find_client(const struct registry *registry, uint64_t session);
void registry_listen_for_exits(struct registry *registry);
/* Starts to poll the client's pidfd. */
void registry_poll_exit(struct registry *registry, struct watch_client *client);

/* requests.c. Replies to the client's WIRE_ATTACH, with the answer to PROC_IDENTIFY or NULL. */
void registry_finish_attach(struct registry *registry, struct watch_client *client,
			    const struct proc_answer *answer);
/* Replies to the client's WIRE_REVIEW, unless its review still waits for /proc. */
void registry_finish_review(struct registry *registry, struct watch_client *client);

/* traces.c. Answers WIRE_TRACE with a descriptor, or with -1 and errno. */
int registry_open_segment(struct registry *registry, struct watch_client *client,
			  const struct wire_request *request);
/* Finds out when and how a traced process has ended. `activity` may be NULL. */
void registry_note_exit(struct watch_client *client, const struct activity *activity);
/* After each review of a traced client. Once the client is gone, this stores its trace. */
void registry_update_trace(struct registry *registry, struct watch_client *client);
/* Takes over the trace in the file of that name. The clients must have been recovered. */
int registry_recover_trace(struct registry *registry, const char *name, struct error *err);

/* update.c. Starts to watch the slot. Returns 0 or an errno. */
int registry_adopt(struct registry *registry, struct watch_client *client, size_t index,
		   const struct slot *slot);
/* Adopts every running slot, in case a request to start was lost or never made. */
void registry_adopt_all(struct registry *registry, struct watch_client *client);
/* Does whatever is due for the client. `answer` is that of its query, or NULL if none has come. */
void registry_update(struct registry *registry, struct watch_client *client,
		     const struct proc_answer *answer);

#endif
