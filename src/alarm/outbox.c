#include "alarm/outbox.h"

#include <sys/param.h>

#include "base/text.h"
#include "model/event.h"

#define LONGEST_RETRY_AFTER (5 * MINUTE)

static bool mentioned_from(const json_t *notices, size_t start, const json_t *notice)
{
	const char *id = json_get_text(notice, "id");

	for (size_t i = start; i < json_array_size(notices); i++)
		if (text_equal(json_get_text(json_array_get(notices, i), "id"), id))
			return true;
	return false;
}

/* The index of the user's first notice that a later one supersedes, or else of their first. */
static size_t oldest_of(const struct outbox *outbox, int64_t user, bool *superseded)
{
	size_t count = json_array_size(outbox->notices), oldest = count - 1;

	for (size_t i = outbox->in_flight; i < count; i++) {
		const json_t *notice = json_array_get(outbox->notices, i);

		if (event_user(notice) != user)
			continue;
		if ((*superseded = mentioned_from(outbox->notices, i + 1, notice)))
			return i;
		oldest = MIN(oldest, i);
	}
	return oldest;
}

static size_t least_needed(const struct outbox *outbox)
{
	struct user_count busiest = events_busiest_user(outbox->notices, outbox->in_flight);
	bool superseded = false;

	/* A flapping node must not push out the notices of a user who has only a few. */
	if (busiest.count < OUTBOX_LIMIT / 8) {
		size_t of_node = oldest_of(outbox, EVENT_NO_USER, &superseded);

		if (superseded || !busiest.count)
			return of_node;
	}
	return oldest_of(outbox, busiest.user, &superseded);
}

/* The node's notices overtake those of all users, and a user's overtake the busiest user's. */
static bool may_pass(const json_t *notice, const json_t *other, int64_t busiest)
{
	if (event_user(other) == EVENT_NO_USER || event_user(other) == event_user(notice) ||
	    text_equal(json_get_text(other, "id"), json_get_text(notice, "id")))
		return false;
	return event_user(notice) == EVENT_NO_USER || event_user(other) == busiest;
}

static size_t place_for(const struct outbox *outbox, const json_t *notice)
{
	int64_t busiest = events_busiest_user(outbox->notices, outbox->in_flight).user;
	size_t place = json_array_size(outbox->notices);

	while (place > outbox->in_flight &&
	       may_pass(notice, json_array_get(outbox->notices, place - 1), busiest))
		place--;
	return place;
}

void outbox_add(struct outbox *outbox, json_t *notice)
{
	if (json_is_true(json_object_get(notice, "repeat")) &&
	    mentioned_from(outbox->notices, 0, notice))
		return;
	if (json_array_insert(outbox->notices, place_for(outbox, notice), notice) < 0) {
		outbox->dropped++;
	} else if (json_array_size(outbox->notices) > OUTBOX_LIMIT) {
		json_array_remove(outbox->notices, least_needed(outbox));
		outbox->dropped++;
	}
}

void outbox_settle(struct outbox *outbox, size_t count, int64_t retry_after, int64_t now)
{
	bool failed = count < outbox->in_flight;

	outbox->in_flight = 0;
	for (size_t i = 0; i < count; i++)
		json_array_remove(outbox->notices, 0);
	if (count)
		outbox->backoff = outbox->retry_at = 0;
	if (!failed)
		return;
	outbox->backoff = outbox->backoff ? 2 * outbox->backoff : OUTBOX_FIRST_RETRY;
	if (outbox->backoff > OUTBOX_LAST_RETRY)
		outbox->backoff = OUTBOX_LAST_RETRY;
	if (retry_after > LONGEST_RETRY_AFTER)
		retry_after = LONGEST_RETRY_AFTER;
	outbox->retry_at = now + MAX(retry_after, outbox->backoff);
}

bool outbox_waiting(const struct outbox *outbox)
{
	return !outbox->in_flight && json_array_size(outbox->notices);
}
