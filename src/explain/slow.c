/*
 * The rank that the job keeps waiting for.
 *
 * A group's straggler may only pass on a delay. So it is cleared if it waits in another group, and
 * it is not named if it could be waiting unseen: for a missing rank, or for a message.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "explain/attempt.h"

/* What all groups have shown of one rank. */
struct standing {
	struct slowness slowness; /* in the group where it is most late */
	const char *source;
	size_t groups;	       /* of that source, in which it is the straggler */
	double waiting;	       /* the largest share of its time that it waits in another group */
	size_t partial_groups; /* its busy groups that have missing members */
	bool late_in_partial, has_messages;
};

struct standings {
	const struct rank *ranks;
	struct standing *items; /* one for each rank */
};

static struct standing *standing_of(const struct standings *standings, const struct rank *rank)
{
	return &standings->items[rank - standings->ranks];
}

static void add_membership(struct standing *standing, const struct membership *member)
{
	const struct group *group = member->group;
	bool partial = (int64_t)group->count < group->size;

	standing->has_messages |= json_object_get(member->json, "peers") != NULL;
	standing->partial_groups += partial && member->enqueued >= FEWEST_CALLS;
	if (member != group->straggler) {
		standing->waiting = MAX(standing->waiting, member->waiting);
		return;
	}
	if (!standing->groups)
		standing->source = member->source;
	standing->groups += text_equal(standing->source, member->source);
	standing->late_in_partial |= partial;
	if (group->slowness.share > standing->slowness.share)
		standing->slowness = group->slowness;
}

static bool is_late_by_itself(const struct rank *rank, const void *standings)
{
	const struct standing *standing = standing_of(standings, rank);
	double lost = standing->slowness.share / (1 + standing->slowness.share);

	return standing->groups && standing->waiting < lost / 2;
}

/* A message from a slow stage is late for its whole tensor-parallel group, so two groups do. */
static bool may_wait_unseen(const struct rank *rank, const struct standing *standing)
{
	return !rank->traced ||
	       (standing->groups < 2 &&
		(standing->has_messages || standing->partial_groups > standing->late_in_partial));
}

static void conclude(struct attempt *attempt, const struct standings *standings,
		     struct diagnosis *diagnosis)
{
	const struct rank *rank;

	diagnosis_suspect(diagnosis, attempt, is_late_by_itself, standings);
	if (!(rank = diagnosis->rank) || may_wait_unseen(rank, standing_of(standings, rank))) {
		diagnosis->rank = NULL;
		return;
	}
	diagnosis->trouble = TROUBLE_SLOW;
	diagnosis->slowness = standing_of(standings, rank)->slowness;
	diagnosis->time = diagnosis->noticed = rank->last_beat;
}

int diagnose_slowness(struct attempt *attempt, struct diagnosis *diagnosis)
{
	struct standings standings = {attempt->ranks};

	for (size_t i = 0; i < attempt->group_count; i++)
		if (attempt->groups[i].count > 1 && group_find_straggler(&attempt->groups[i]) < 0)
			return -1;
	if (!(standings.items = calloc(attempt->rank_count + 1, sizeof *standings.items)))
		return -1;
	for (size_t i = 0; i < attempt->membership_count; i++)
		add_membership(standing_of(&standings, attempt->memberships[i].rank),
			       &attempt->memberships[i]);
	conclude(attempt, &standings, diagnosis);
	free(standings.items);
	return 0;
}
