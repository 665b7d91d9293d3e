/* What registry.c shares with requests.c and lifecycle.c. The registry's thread. */
#ifndef RIPSTOP_WATCH_PRIVATE_H
#define RIPSTOP_WATCH_PRIVATE_H

#include "watch/alert_batch.h"
#include "watch/exits.h"
#include "watch/quota.h"
#include "watch/registry.h"
#include "watch/review.h"

struct registry {
	struct registry_options options;
	int folder;
	int timer; /* not libevent's, which reads the coarse clock */
	int poller;
	int exits; /* see exits.h; -1 until a client needs it, and if the kernel refuses */
	int64_t armed;
	int64_t tick;
	char boot[40];
	struct watch_client **clients;
	size_t count;
	size_t next_turn; /* the client at which the last run was cut short */
	struct quotas quotas;
	struct alert_batch batch;
	uint64_t refused;
	struct slot scratch[RIPSTOP_WATCHES_MAX];
};

void registry_wake_by(struct registry *registry, int64_t time);
/* Returns an errno. */
int registry_adopt(struct registry *registry, struct watch_client *client, size_t index,
		   const struct slot *slot);
void registry_adopt_all(struct registry *registry, struct watch_client *client);
void registry_look_at(struct registry *registry, struct watch_client *client);
/* On success the registry owns the client. */
int registry_add_client(struct registry *registry, struct watch_client *client);
void registry_remove_client(struct registry *registry, size_t index);

#endif
