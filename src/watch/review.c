#include "watch/review.h"

#include <sys/param.h>

#include "watch/exits.h"

/*
 * The least time for two reviews, which limits the work that very short periods can cause. It is
 * for two, so that a routine review just before a deadline does not delay the alert.
 */
#define TWO_REVIEWS 10
/* A routine inspection is left to a deadline that is this near, since it would delay the alerts. */
#define NEAR_DEADLINE 20

static void report(struct review *review, enum notice_kind kind, const struct watch *watch,
		   int64_t silence)
{
	struct notice notice = notice_of(kind, review->client, watch, review->now);

	notice.silence = silence;
	if (kind == NOTICE_STALLED || kind == NOTICE_SUSPENDED)
		notice.activity = *review->activity;
	review->client->unsaved = true;
	review->notify(review->arg, &notice);
}

static void change_status(struct review *review, struct watch *watch, enum watch_status status,
			  enum notice_kind kind, int64_t silence)
{
	review->counts->watches[watch->status]--;
	review->counts->watches[status]++;
	report(review, kind, watch, silence);
	watch->status = status;
}

static void remove_watch(struct review *review, struct watch *watch, bool died)
{
	int64_t silence = review->now.mono - watch->beat;

	review->counts->watches[watch->status]--;
	if (watch->status != WATCH_RUNNING)
		report(review, NOTICE_ENDED, watch, silence);
	if (died)
		report(review, NOTICE_DIED, watch, silence);
	watch->generation = 0;
	review->removed++;
}

/* Returns whether the slot has a new beat or allowance. */
static bool read_watch(struct review *review, struct watch *watch, const struct slot *slot)
{
	/* The slot of a stopped watch keeps its last beat until it is used again. */
	bool was_stopped = slot->generation == watch->generation - SLOT_RUNNING + SLOT_PHASES;
	int64_t before = watch->beat, allowed = watch->allow;
	bool has_beaten = (slot->generation == watch->generation || was_stopped) &&
			  watch_read(watch, slot, review->now.mono);

	if (has_beaten)
		review->client->inspected = MAX(review->client->inspected, watch->beat);
	if (has_beaten && watch->status != WATCH_RUNNING)
		change_status(review, watch, WATCH_RUNNING, NOTICE_RESUMED,
			      MAX(watch->beat - before, 0));
	if (slot->generation != watch->generation)
		remove_watch(review, watch, slot->by_proxy && review->client->subject_died);
	return has_beaten || watch->allow != allowed;
}

/* Returns whether any watch has changed since the last reading. */
static bool read_slots(struct review *review)
{
	struct watch_client *client = review->client;
	/* The library fills slots in order, so one more shows whether any are new. */
	size_t count = MIN(client->slots + 1, RIPSTOP_WATCHES_MAX);
	bool changed = false;

	watch_client_read(client, 0, count, review->scratch);
	review->now = clock_now(); /* no beat that was read is later than this */
	for (size_t i = 0; i < client->slots; i++)
		if (client->watches[i].generation)
			changed |= read_watch(review, &client->watches[i], &review->scratch[i]);
	for (size_t i = 0; i < count; i++)
		review->has_unannounced |=
			i < client->slots ? !client->watches[i].generation &&
						    slot_is_running(review->scratch[i].generation)
					  : review->scratch[i].generation != 0;
	return changed;
}

static int64_t due_at(const struct review *review, const struct watch *watch)
{
	return watch_deadline(watch, review->client->awake_since) + review->slack;
}

static bool is_overdue(const struct review *review, const struct watch *watch)
{
	return watch->generation && watch->status != WATCH_STALLED &&
	       due_at(review, watch) <= review->as_of;
}

static bool any_overdue(const struct review *review)
{
	for (size_t i = 0; i < review->client->slots; i++)
		if (is_overdue(review, &review->client->watches[i]))
			return true;
	return false;
}

static bool any_not_stalled(const struct watch_client *client)
{
	for (size_t i = 0; i < client->slots; i++)
		if (client->watches[i].generation && client->watches[i].status != WATCH_STALLED)
			return true;
	return false;
}

static void suspend(struct review *review)
{
	struct watch_client *client = review->client;

	for (struct watch *w = client->watches; w < watches_end(client); w++) {
		if (w->generation && w->status == WATCH_RUNNING &&
		    watch_deadline(w, 0) + review->slack <= review->now.mono)
			change_status(review, w, WATCH_SUSPENDED, NOTICE_SUSPENDED,
				      review->now.mono - w->beat);
	}
	/* It may stay suspended until the next inspection, and gets a whole window from then. */
	client->awake_since = review->now.mono + REVIEW_INTERVAL;
}

static void stall(struct review *review)
{
	struct watch_client *client = review->client;

	for (struct watch *w = client->watches; w < watches_end(client); w++) {
		if (is_overdue(review, w))
			change_status(review, w, WATCH_STALLED, NOTICE_STALLED,
				      review->now.mono - w->beat);
	}
}

/* Rounds up to a multiple, so that the reviews of many clients share one wake-up. */
static int64_t next_multiple(int64_t now, int64_t interval)
{
	return (now / interval + 1) * interval;
}

static int64_t next_review(const struct review *review, const struct watch *watch)
{
	int64_t now = review->now.mono, plain_due = watch_deadline(watch, 0) + review->slack;
	/* A beat may end an allowance at any time, and bring the deadline forward. */
	int64_t earliest = now + watch_window(watch->period, watch->drops);

	if (watch->status != WATCH_RUNNING)
		return next_multiple(now, RESUME_INTERVAL);
	return MIN(earliest, plain_due > now ? plain_due : due_at(review, watch));
}

static void schedule(struct review *review)
{
	struct watch_client *client = review->client;
	int64_t due = next_multiple(review->now.mono, REVIEW_INTERVAL);

	for (const struct watch *w = client->watches; w < watches_end(client); w++)
		if (w->generation)
			due = MIN(due, next_review(review, w));
	client->due = MAX(due, MAX(client->reviewed + TWO_REVIEWS, review->now.mono + 1));
	client->reviewed = review->as_of;
}

/*
 * A silent process is inspected even before its deadline. Otherwise time that it spent suspended
 * could count against it after it is continued.
 */
static bool needs_inspection(const struct review *review)
{
	const struct watch_client *client = review->client;
	int64_t now = review->now.mono, first = INT64_MAX;

	for (const struct watch *w = client->watches; w < watches_end(client); w++)
		if (w->generation && w->status == WATCH_RUNNING)
			first = MIN(first, watch_deadline(w, 0) + review->slack);
	if (first <= now + NEAR_DEADLINE)
		return first <= now;
	return now - client->inspected >= REVIEW_INTERVAL * 9 / 10 && any_not_stalled(client);
}

bool review_living(struct review *review)
{
	bool changed = read_slots(review);

	if (!review->activity && (any_overdue(review) || needs_inspection(review)))
		return false;
	if (review->activity) {
		review->client->inspected = review->now.mono;
		if (review->activity->suspended)
			suspend(review);
	}
	/* A copy is not atomic, so it may hold half of a beat unless it agrees with the last. */
	if (changed && any_overdue(review))
		read_slots(review);
	stall(review);
	schedule(review);
	return true;
}

static bool any_by_proxy(const struct review *review)
{
	for (size_t i = 0; i < review->client->slots; i++)
		if (review->client->watches[i].generation && review->scratch[i].by_proxy)
			return true;
	return false;
}

bool review_dead(struct review *review)
{
	struct watch_client *client = review->client;

	read_slots(review);
	/* A subject that was killed together with its watcher may still be freeing its memory. */
	if (!client->subject_died && (client->traced || any_by_proxy(review))) {
		if (!review->activity)
			return false;
		client->subject_died = exit_is_death(review->activity->exit_status);
	}
	review->counts->processes--;
	for (size_t i = 0; i < client->slots; i++)
		if (client->watches[i].generation)
			remove_watch(review, &client->watches[i],
				     !review->scratch[i].by_proxy || client->subject_died);
	return true;
}
