/*
 * Ranks that made different calls at the same place in a group's sequence. Only the first such
 * place matters, since everything after it is out of step. The call that most ranks made is taken
 * to be the right one.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/attempt.h"

struct calls {
	struct call *items;
	size_t count;
};

/* In the others, such as all_to_all and gather, each rank may bring a size of its own. */
static bool needs_equal_sizes(const char *name)
{
	return name_index(
		       TEXTS("all_reduce", "broadcast", "reduce", "all_gather", "reduce_scatter"),
		       name) >= 0;
}

static int compare_calls(const void *a, const void *b)
{
	const struct call *first = a, *second = b;
	int order = strcmp(first->name, second->name);

	order = order ? order : order_of(first->count, second->count);
	return order ? order : strcmp(first->type, second->type);
}

static int compare_numbers(const void *a, const void *b)
{
	return order_of(((const struct call *)a)->number, ((const struct call *)b)->number);
}

/* Lists the calls after number `after`, by number. */
static int list_calls(const struct group *group, int64_t after, struct calls *calls)
{
	calls->count = 0;
	FOR_EACH_MEMBER (member, group) {
		struct call call, *kept;

		for (size_t i = 0; (call = call_at(member, i)).number; i++) {
			if (call.number <= after || !call.name[0])
				continue;
			if (!(kept = ARRAY_PUSH(calls->items, calls->count)))
				return -1;
			*kept = call;
		}
	}
	ARRAY_SORT(calls->items, calls->count, compare_numbers);
	return 0;
}

/* MPI lets ranks describe the same data by different types, and so by different counts. */
static void forget_free_sizes(struct call *calls, size_t count)
{
	bool comparable = true, typed = true;

	for (size_t i = 0; i < count; i++) {
		typed &= calls[i].type[0] != '\0';
		comparable &= calls[i].count != NOT_KNOWN && needs_equal_sizes(calls[i].name) &&
			      (!text_equal(calls[i].member->source, "mpi") ||
			       text_equal(calls[i].type, calls[0].type));
	}
	for (size_t i = 0; i < count; i++) {
		calls[i].count = comparable ? calls[i].count : NOT_KNOWN;
		calls[i].type = comparable && typed ? calls[i].type : "";
	}
}

/* The calls all have one number. Returns whether they differ. */
static bool compare_place(struct call *calls, size_t count, struct diagnosis *found)
{
	size_t alike = 0;

	forget_free_sizes(calls, count);
	ARRAY_SORT(calls, count, compare_calls);
	if (!compare_calls(&calls[0], &calls[count - 1]))
		return false;
	for (size_t i = 0; i < count; i++) {
		alike = i && !compare_calls(&calls[i - 1], &calls[i]) ? alike + 1 : 1;
		if (alike > found->usual_count) {
			found->usual_count = alike;
			found->usual = calls[i];
		}
	}
	for (size_t i = 0; i < count; i++) {
		bool odd = compare_calls(&calls[i], &found->usual);

		if (odd)
			found->odd = calls[i];
		/* Without a majority, either side may be wrong. */
		calls[i].member->rank->suspect |= odd || 2 * found->usual_count <= count;
	}
	return true;
}

/* Calls that completed everywhere did no harm. But a call that fails counts as completed too. */
static int64_t last_harmless(const struct group *group)
{
	int64_t last = NEVER;

	FOR_EACH_MEMBER (member, group)
		last = MIN(last,
			   rank_failure(member->rank) == FAILURE_OF_PEER ? 0 : member->completed);
	return last;
}

static bool find_in_calls(const struct calls *calls, struct diagnosis *found)
{
	for (size_t from = 0, to = 0; from < calls->count; from = to) {
		while (to < calls->count && calls->items[to].number == calls->items[from].number)
			to++;
		if (compare_place(&calls->items[from], to - from, found))
			return true;
	}
	return false;
}

static bool is_marked(const struct rank *rank, const void *unused)
{
	return rank->suspect;
}

int diagnose_mismatch(struct attempt *attempt, struct diagnosis *diagnosis)
{
	struct diagnosis best = {0};
	struct calls calls = {0};
	int rc = 0;

	FOR_EACH_RANK (rank, attempt)
		rank->suspect = false;
	for (size_t i = 0; rc == 0 && i < attempt->group_count; i++) {
		struct diagnosis found = {.trouble = TROUBLE_MISMATCH};

		rc = list_calls(&attempt->groups[i], last_harmless(&attempt->groups[i]), &calls);
		if (rc == 0 && find_in_calls(&calls, &found) &&
		    found.usual_count > best.usual_count)
			best = found;
	}
	free(calls.items);
	if (rc < 0 || best.trouble == TROUBLE_NONE)
		return rc;
	best.time = best.noticed = best.odd.member->rank->last_beat;
	diagnosis_suspect(&best, attempt, is_marked, NULL);
	*diagnosis = best;
	return 0;
}
