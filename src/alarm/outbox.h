/*
 * The notices that one receiver has not taken yet, in order, and when to try again. Pure. Any
 * thread, one at a time for each outbox.
 */
#ifndef RIPSTOP_ALARM_OUTBOX_H
#define RIPSTOP_ALARM_OUTBOX_H

#include "base/clock.h"
#include "base/json.h"

#define OUTBOX_LIMIT 500
#define OUTBOX_FIRST_RETRY (SECOND / 2)
#define OUTBOX_LAST_RETRY (30 * SECOND)

struct outbox {
	json_t *notices;  /* a list, which the owner makes and frees */
	size_t in_flight; /* so many at its start are being sent, and stay where they are */
	int64_t backoff;  /* 0 while all is well */
	int64_t retry_at;
	uint64_t dropped;
};

/*
 * A repeat is left out if an earlier word on that alarm still waits. A full outbox drops the oldest
 * notice that a later one overtakes, so that the receiver still learns how each alarm stands now.
 * The user whose jobs have most notices waiting is the first to lose any, and others go ahead.
 */
void outbox_add(struct outbox *outbox, json_t *notice);
/* Ends a delivery that settled the first `count`; if that is not all, it waits before the next. */
void outbox_settle(struct outbox *outbox, size_t count, int64_t retry_after, int64_t now);
/* Whether it has something to send, though perhaps not before `retry_at`. */
bool outbox_waiting(const struct outbox *outbox);

#endif
