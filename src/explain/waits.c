/*
 * Who waits for whom, and the rank that waits for no one.
 *
 * A rank waits if it has a collective or a message outstanding, whether or not the rank that it
 * waits for is in the evidence. So a missing rank never shifts the blame. A rank is awaited if
 * another waits in a collective that it has not enqueued, or for a message that it has not posted.
 * Every chain of waits ends at a rank that is awaited and does not wait, and so no chain needs to
 * be walked. That rank is named if it has been silent, and no other silent rank is free of waits.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "explain/attempt.h"

enum { ENQUEUED, COMPLETED };

static int64_t item(const json_t *list, size_t index)
{
	return json_integer_value(json_array_get(list, index));
}

/* The rank in the whole job of the group's member `index`, whether or not it knows the group. */
static struct rank *rank_at(const struct attempt *attempt, const struct group *group, int64_t index)
{
	const json_t *ranges = json_object_get(group->members->json, "members");

	for (size_t i = 0; index >= 0 && i < json_array_size(ranges); i++) {
		const json_t *range = json_array_get(ranges, i);
		int64_t first = (int32_t)item(range, 0), count = (int32_t)item(range, 1);

		if (index < count)
			return attempt_rank(attempt, first + index * (int32_t)item(range, 2));
		index -= MAX(count, 0);
	}
	return NULL;
}

static int compare_indexes(const void *a, const void *b)
{
	return order_of(((const struct membership *)a)->index,
			((const struct membership *)b)->index);
}

static const struct membership *member_at(const struct group *group, int64_t index)
{
	const struct membership key = {.index = index};

	return bsearch(&key, group->members, group->count, sizeof key, compare_indexes);
}

/* Of several waits for one rank, a collective says more than a message. */
static void await(struct rank *rank, const struct membership *by, bool message)
{
	if (!rank || rank == by->rank ||
	    (rank->awaited_by && (message || !rank->awaited_for_message)))
		return;
	rank->awaited_by = by;
	rank->awaited_for_message = message;
}

/* NCCL reports no end of a broadcast. It is taken to end once every member has called it. */
static bool only_broadcasts_are_open(const struct membership *member, int64_t fewest)
{
	return text_equal(member->source, "nccl") && member->enqueued == fewest &&
	       (int64_t)member->group->count == member->group->size &&
	       text_equal(call_numbered(member, member->completed + 1).name, "broadcast") &&
	       text_equal(call_numbered(member, member->enqueued).name, "broadcast");
}

/* A collective that fails counts as completed, so a rank that is ahead and failed has waited. */
static bool waits_for_collective(const struct membership *member, int64_t fewest)
{
	const struct rank *rank = member->rank;

	return (member->enqueued > member->completed &&
		!only_broadcasts_are_open(member, fewest)) ||
	       (member->enqueued > fewest && (rank->raised != NEVER || rank->exit_status > 0));
}

/* Some producers learn of a group only at its first collective. */
static void await_newcomers(const struct attempt *attempt, const struct membership *furthest)
{
	const struct group *group = furthest->group;

	for (int64_t i = 0; !furthest->completed && i < group->size; i++)
		if (!member_at(group, i))
			await(rank_at(attempt, group, i), furthest, false);
}

static void find_collective_waits(const struct attempt *attempt, const struct group *group)
{
	const struct membership *furthest = NULL, *last = group->members;
	int64_t fewest;

	FOR_EACH_MEMBER (member, group)
		last = member->enqueued < last->enqueued ? member : last;
	fewest = last->enqueued;
	FOR_EACH_MEMBER (member, group) {
		member->rank->ahead |= member->enqueued > fewest;
		if (!waits_for_collective(member, fewest))
			continue;
		member->rank->waits_in = member;
		member->rank->waits_for = member->enqueued > fewest ? last->rank : NULL;
		if (!furthest || member->enqueued > furthest->enqueued)
			furthest = member;
	}
	if (!furthest)
		return;
	FOR_EACH_MEMBER (member, group) {
		if (member->enqueued >= furthest->enqueued)
			continue;
		await(member->rank, furthest, false);
		member->rank->left_group |= json_is_true(json_object_get(member->json, "closed"));
	}
	await_newcomers(attempt, furthest);
}

static int64_t posted(const struct membership *member, const char *direction, int64_t peer)
{
	const json_t *peers = member ? json_object_get(member->json, "peers") : NULL;

	for (size_t i = 0; i < json_array_size(peers); i++)
		if (json_get_int(json_array_get(peers, i), "peer", NOT_KNOWN) == peer)
			return item(json_object_get(json_array_get(peers, i), direction), ENQUEUED);
	return 0;
}

static void find_message_wait(const struct attempt *attempt, struct membership *member,
			      const json_t *peer, const char *direction, const char *opposite)
{
	const json_t *counts = json_object_get(peer, direction);
	int64_t index = json_get_int(peer, "peer", NOT_KNOWN);
	const struct membership *other = NULL;
	struct rank *awaited = NULL;

	if (item(counts, ENQUEUED) <= item(counts, COMPLETED))
		return;
	if (index >= 0 && index < member->group->size) {
		other = member_at(member->group, index);
		if (posted(other, opposite, member->index) < item(counts, ENQUEUED))
			awaited = other ? other->rank : rank_at(attempt, member->group, index);
	}
	await(awaited, member, true);
	if (member->rank->waits_in)
		return;
	member->rank->waits_in = member;
	member->rank->waits_for = awaited;
	member->rank->waits_to = text_equal(direction, "sends") ? "send" : "receive";
}

void attempt_find_waits(struct attempt *attempt)
{
	for (size_t i = 0; i < attempt->group_count; i++)
		find_collective_waits(attempt, &attempt->groups[i]);
	for (size_t i = 0; i < attempt->membership_count; i++) {
		struct membership *member = &attempt->memberships[i];
		const json_t *peers = json_object_get(member->json, "peers");

		/* It may wait for one of the peers that were left out. */
		if (json_is_true(json_object_get(member->json, "peers_left_out")))
			member->rank->traced = false;
		for (size_t p = 0; p < json_array_size(peers); p++) {
			const json_t *peer = json_array_get(peers, p);

			find_message_wait(attempt, member, peer, "receives", "sends");
			find_message_wait(attempt, member, peer, "sends", "receives");
		}
	}
	/* A long last checkpoint ends with a clean exit, and not with another collective. */
	FOR_EACH_RANK (rank, attempt)
		if (rank->exit_status == 0 && !rank->awaited_by && !rank->waits_in)
			rank->stalled = NEVER;
}

/* PyTorch also waits for peers in calls that leave no record, such as new_group. */
static bool is_in_distributed_call(const struct rank *rank)
{
	const char *stack = rank_stack(rank), *file = strstr(stack, "/distributed_c10d.py:");

	return file && file < stack + strcspn(stack, "\n");
}

/* The first sign of a stall: a deadline that passed, or a rank that gave up waiting. */
struct onset {
	int64_t time;
	bool reported;
};

static struct onset find_onset(const struct attempt *attempt)
{
	struct onset onset = {NEVER, false};

	FOR_EACH_RANK (rank, attempt) {
		if (rank->stalled != NEVER && !rank->stopped && rank->stalled < onset.time)
			onset = (struct onset){rank->stalled, true};
		if (rank_timed_out(rank) && rank_failed_at(rank) < onset.time)
			onset = (struct onset){rank_failed_at(rank), false};
	}
	return onset;
}

/* A rank's own deadline may come a little after that of a rank that waits for it. */
static bool is_silent(const struct rank *rank, const struct onset *onset)
{
	if (rank->stalled != NEVER)
		return true;
	if (!onset->reported)
		return onset->time - rank->last_beat >= SECOND / 2;
	return MIN(rank->ended, rank->origin->now) - rank->last_beat >= rank->period / 2;
}

static bool waits_for_no_one(const struct rank *rank, const void *arg)
{
	const struct onset *onset = arg;
	bool finished = rank->ended < onset->time ||
			text_equal(json_get_text(rank->json, "status"), "idle");

	return rank->traced && !rank->waits_in && (!finished || rank->awaited_by) &&
	       rank_failure(rank) != FAILURE_OF_PEER && is_silent(rank, onset) &&
	       !is_in_distributed_call(rank);
}

static bool is_stopped(const struct rank *rank, const void *unused)
{
	return rank->stopped;
}

/*
 * A stopped process holds up the others even from inside a collective. But a debugger is often
 * attached to a rank that only waits, so a stop does not count while a running rank is at fault.
 */
static bool waits_end_at_a_stop(const struct attempt *attempt, const struct onset *onset)
{
	bool any_stopped = false, anyone_waits = false;

	FOR_EACH_RANK (rank, attempt) {
		if (rank->stopped)
			any_stopped |= onset->time != NEVER || rank->stalled != NEVER;
		else if (rank->awaited_by && waits_for_no_one(rank, onset))
			return false;
		else
			anyone_waits |= rank->waits_in || rank_timed_out(rank);
	}
	return any_stopped && anyone_waits;
}

static void find_suspects(struct attempt *attempt, struct diagnosis *stall,
			  const struct onset *onset)
{
	diagnosis_suspect(stall, attempt, is_stopped, NULL);
	if (waits_end_at_a_stop(attempt, onset))
		return;
	if (onset->time == NEVER) {
		*stall = (struct diagnosis){0};
		return;
	}
	diagnosis_suspect(stall, attempt, waits_for_no_one, onset);
	/* With ranks missing, all of them might be outside a collective, as in a long compile. */
	if (stall->rank && !stall->rank->awaited_by && attempt_missing(attempt))
		stall->rank = NULL;
}

void diagnose_stall(struct attempt *attempt, struct diagnosis *diagnosis)
{
	const struct onset onset = find_onset(attempt);
	struct diagnosis stall = {.trouble = TROUBLE_STALLED, .time = NEVER, .noticed = onset.time};

	find_suspects(attempt, &stall, &onset);
	if (stall.trouble == TROUBLE_NONE)
		return;
	FOR_EACH_RANK (rank, attempt) {
		if (rank->suspect ||
		    (!stall.suspects && (rank->stalled != NEVER || rank->waits_in)))
			stall.time = MIN(stall.time, rank->last_beat);
		if (rank->suspect)
			stall.noticed = MIN(stall.noticed, MIN(rank->stalled, rank->origin->now));
	}
	stall.time = MIN(stall.time, stall.noticed);
	*diagnosis = stall;
}
