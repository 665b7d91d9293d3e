/*
 * What each user holds, and how many more events and how much more CPU time they may cause. The
 * registry's thread.
 */
#ifndef RIPSTOP_WATCH_QUOTA_H
#define RIPSTOP_WATCH_QUOTA_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* After the burst, a user may cause one event in this many milliseconds. */
#define QUOTA_MS_PER_EVENT 50
/* After a burst of QUOTA_CPU_BURST milliseconds, a user may use 1/QUOTA_CPU_PARTS of a core. */
#define QUOTA_CPU_PARTS 4
#define QUOTA_CPU_BURST INT64_C(3000)

struct quota {
	uid_t uid;
	size_t processes;
	size_t watches;
	int64_t paid_at;     /* when that rate will have paid for the events so far */
	int64_t cpu_paid_at; /* the same for CPU time, in microseconds */
};

struct quotas {
	struct quota *items;
	size_t count;
};

/* NULL if there is none. */
struct quota *quota_find(const struct quotas *quotas, uid_t uid);
/* Adds a quota if there is none, which may move the others. Returns NULL without memory. */
struct quota *quota_get(struct quotas *quotas, uid_t uid, int64_t now);
void quota_spend(struct quota *quota, int64_t now);
/* `used` is in microseconds. */
void quota_spend_cpu(struct quota *quota, int64_t used, int64_t now);
bool quota_is_spent(const struct quota *quota, size_t burst, int64_t now);

#endif
