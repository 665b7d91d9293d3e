/*
 * The rank that the job keeps waiting for.
 *
 * A group's straggler may only pass on a delay. So it is cleared if it waits in another group, and
 * it is not named if it could be waiting unseen: for a missing rank, or for a message. How busy the
 * ranks are (busy.c) is a second witness. If the two name ranks that share no group, neither is
 * named. Nor is a rank that is on time in most steps (extra.c).
 *
 * On GPUs the hosts' times show little, and the kernels' times (stretches.c) come first.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "explain/attempt.h"

#define UNDERSTATED 1.1

/* What all groups have shown of one rank. */
struct standing {
	struct slowness slowness; /* in the group where it is most late */
	const char *source;
	size_t groups;	       /* of that source, in which it is the straggler */
	size_t alike_groups;   /* those of them whose members do the same work */
	double waiting;	       /* the largest share of its time that it waits in another group */
	size_t partial_groups; /* its busy groups that have missing members */
	bool late_in_partial;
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

	standing->partial_groups += partial && member->enqueued >= FEWEST_CALLS;
	if (member != group->straggler) {
		standing->waiting = MAX(standing->waiting, member->waiting);
		return;
	}
	if (!standing->groups)
		standing->source = member->source;
	standing->groups += text_equal(standing->source, member->source);
	standing->alike_groups += group->alike && text_equal(standing->source, member->source);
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
	       (standing->alike_groups < 2 &&
		(rank->role || standing->partial_groups > standing->late_in_partial));
}

static bool is_same(const struct rank *rank, const void *other)
{
	return rank == other;
}

static bool has_slow_gpu(const struct rank *rank, const void *unused)
{
	return rank->slow_in;
}

static void name_rank(struct attempt *attempt, const struct rank *rank, struct slowness slowness,
		      struct diagnosis *diagnosis)
{
	diagnosis_suspect(diagnosis, attempt, is_same, rank);
	diagnosis->slowness = slowness;
	diagnosis->trouble = TROUBLE_SLOW;
	diagnosis->time = diagnosis->noticed = rank->last_beat;
}

static bool has_member(const struct group *group, const struct rank *rank)
{
	FOR_EACH_MEMBER (member, group)
		if (member->rank == rank)
			return true;
	return false;
}

static bool are_peers(const struct attempt *attempt, const struct rank *a, const struct rank *b)
{
	for (const struct group *group = attempt->groups;
	     group < attempt->groups + attempt->group_count; group++)
		if (group->alike && has_member(group, a) && has_member(group, b))
			return true;
	return false;
}

static int conclude(struct attempt *attempt, const struct standings *standings,
		    struct diagnosis *diagnosis)
{
	const struct rank *late, *busiest, *rank;
	struct slowness slowness;

	diagnosis_suspect(diagnosis, attempt, is_late_by_itself, standings);
	if ((late = diagnosis->rank) && may_wait_unseen(late, standing_of(standings, late)))
		late = NULL;
	if (attempt_find_busiest(attempt, diagnosis) < 0)
		return -1;
	busiest = diagnosis->rank;
	diagnosis->rank = NULL;
	/* A peer of the busiest rank waits for it, even if the error of their clocks hides that. */
	if (late && busiest && late != busiest && are_peers(attempt, late, busiest))
		late = NULL;
	if (late ? busiest && busiest != late : !busiest)
		return 0;
	rank = late ? late : busiest;
	slowness = late ? standing_of(standings, late)->slowness : diagnosis->slowness;
	if (rank_has_extra_work(attempt, rank, &slowness))
		return 0;
	/* That error is also taken off a lead, which can then be much less than the truth. */
	if (busiest && diagnosis->slowness.share > UNDERSTATED * slowness.share)
		slowness = diagnosis->slowness;
	name_rank(attempt, rank, slowness, diagnosis);
	return 0;
}

int diagnose_slowness(struct attempt *attempt, struct diagnosis *diagnosis)
{
	struct standings standings = {attempt->ranks};
	int rc;

	attempt_find_roles(attempt);
	diagnosis->shows_pace = attempt_find_slow_gpus(attempt);
	diagnosis_suspect(diagnosis, attempt, has_slow_gpu, NULL);
	if (diagnosis->rank)
		name_rank(attempt, diagnosis->rank, diagnosis->rank->slow_in->slowness, diagnosis);
	if (diagnosis->suspects)
		return 0;
	for (size_t i = 0; i < attempt->group_count; i++) {
		struct group *group = &attempt->groups[i];

		if (group_find_straggler(group) < 0)
			return -1;
		diagnosis->shows_pace |= group->shows_steps && !group->members->rank->role;
	}
	if (!(standings.items = calloc(attempt->rank_count + 1, sizeof *standings.items)))
		return -1;
	for (size_t i = 0; i < attempt->membership_count; i++)
		add_membership(standing_of(&standings, attempt->memberships[i].rank),
			       &attempt->memberships[i]);
	rc = conclude(attempt, &standings, diagnosis);
	free(standings.items);
	return rc;
}
