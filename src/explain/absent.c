/*
 * The rank that never reached init_process_group.
 *
 * It has no trace, but neither has a rank on a node that was not asked, which may only be waiting.
 * So it is named if all other ranks wait in that call, and one of their nodes is a rank short of
 * what its launcher started.
 */
#include "base/text.h"
#include "explain/attempt.h"

/* PyTorch's producer shows init_process_group as the one collective of a group named "init". */
size_t attempt_count_joining(const struct attempt *attempt)
{
	size_t count = 0;

	for (size_t i = 0; i < attempt->membership_count; i++) {
		const struct membership *member = &attempt->memberships[i];
		const struct rank *rank = member->rank;

		count += text_equal(member->id, "init") &&
			 (rank->waits_in == member ||
			  (rank_timed_out(rank) &&
			   json_array_size(json_object_get(rank->json, "groups")) == 1));
	}
	return count;
}

/* Returns NOT_KNOWN unless exactly one number of the world has no trace. */
static int64_t only_unseen_number(const struct attempt *attempt)
{
	int64_t found = NOT_KNOWN;

	if ((int64_t)attempt->rank_count != attempt->world - 1)
		return NOT_KNOWN;
	for (int64_t number = 0; number < attempt->world; number++) {
		if (attempt_rank(attempt, number))
			continue;
		if (found != NOT_KNOWN)
			return NOT_KNOWN;
		found = number;
	}
	return found;
}

/* A node may have several launchers, such as one in each pod. Returns NULL unless one is short. */
static const struct origin *only_short_node(const struct attempt *attempt)
{
	const struct origin *found = NULL;

	FOR_EACH_RANK (rank, attempt) {
		int64_t started = json_get_int(rank->json, "local_world", 0);
		int64_t seen = (int64_t)json_array_size(rank->neighbours);

		if (started < 2 || (seen + 1) % started)
			continue;
		if (found && found != rank->origin)
			return NULL;
		found = rank->origin;
	}
	return found;
}

void diagnose_absence(struct attempt *attempt, struct diagnosis *diagnosis)
{
	struct rank absent = {.stalled = NEVER,
			      .raised = NEVER,
			      .ended = NEVER,
			      .exit_status = NOT_KNOWN,
			      .signal = NOT_KNOWN};

	if (diagnosis->trouble != TROUBLE_STALLED || diagnosis->suspects ||
	    attempt_count_joining(attempt) != attempt->rank_count)
		return;
	absent.number = only_unseen_number(attempt);
	absent.origin = only_short_node(attempt);
	if (absent.number == NOT_KNOWN || !absent.origin)
		return;
	attempt->absent = absent;
	diagnosis->rank = &attempt->absent;
}
