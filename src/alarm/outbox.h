/*
 * The notices that one receiver has not accepted yet, in order, and when to try again. Pure. Any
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
	size_t in_flight; /* the first so many are being sent, and must not move */
	int64_t backoff;  /* 0 unless the last delivery failed */
	int64_t retry_at;
	uint64_t dropped;
};

/*
 * Skips a repeat if another notice of that alarm still waits. A full outbox drops the oldest notice
 * that a later one supersedes, so that the receiver still learns each alarm's current state. The
 * user with the most notices waiting loses theirs first, and other notices overtake theirs.
 */
void outbox_add(struct outbox *outbox, json_t *notice);
/*
 * Ends a delivery, and removes the first `count` notices. If any in flight are left, it backs off.
 */
void outbox_settle(struct outbox *outbox, size_t count, int64_t retry_after, int64_t now);
/* Whether it has something to send, though perhaps not before `retry_at`. */
bool outbox_waiting(const struct outbox *outbox);

#endif
