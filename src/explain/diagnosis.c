/*
 * Applies the rules to an attempt, and finds the finding that bears on the result.
 *
 * A mismatch comes first, since it makes innocent ranks stall and fail. Between a stall and a
 * failure the earlier counts, since a stall ends in timeouts and kills, and a failure in stalls.
 * Only a job with none of these is searched for a slow rank.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "explain/attempt.h"

/* A rank can fail of a fault before the next reading of the node finds it. */
#define FINDING_DELAY (10 * SECOND)

static bool failure_comes_first(const struct diagnosis *failure, const struct diagnosis *stall)
{
	if (stall->trouble == TROUBLE_NONE || !failure->suspects)
		return stall->trouble == TROUBLE_NONE;
	/* A rank that stalls and then raises an exception, such as a timeout, has said why. */
	return failure->time < stall->noticed ||
	       (failure->rank && failure->rank == stall->rank && failure->rank->raised != NEVER);
}

static int find_trouble(struct attempt *attempt, struct diagnosis *diagnosis)
{
	struct diagnosis failure = {0}, stall = {0};

	attempt_find_waits(attempt);
	diagnose_failure(attempt, &failure);
	diagnose_stall(attempt, &stall);
	if (failure.trouble == TROUBLE_NONE && stall.trouble == TROUBLE_NONE)
		return diagnose_slowness(attempt, diagnosis);
	if (diagnose_mismatch(attempt, diagnosis) < 0)
		return -1;
	/* Each rule marks its own suspects, so the one that counts runs again. */
	if (diagnosis->trouble == TROUBLE_NONE)
		(failure_comes_first(&failure, &stall) ? diagnose_failure
						       : diagnose_stall)(attempt, diagnosis);
	return 0;
}

/* How much a finding has to do with a rank. */
enum bearing { ON_NOTHING, ON_ITS_NODE, ON_WHAT_IT_USES, ON_ITS_GPU };

static bool names_gpu(const json_t *event, const char *gpu)
{
	const json_t *affects = json_object_get(event, "affects");

	for (size_t i = 0; i < json_array_size(affects); i++)
		if (text_equal(json_string_value(json_array_get(affects, i)), gpu))
			return true;
	return !strcasecmp(json_get_text(event, "subject"), gpu) ||
	       text_equal(json_get_text(event, "uuid"), gpu);
}

/* Such as a mount that hangs. Every rank on the node may depend on it. */
static bool is_fault_of_host(const json_t *event)
{
	const struct code *code = code_find(json_get_text(event, "code"));

	return code && code->happened && !json_get_text(event, "device")[0] &&
	       !(code->flags & (CODE_OF_PORT | CODE_OF_GROUP | CODE_OF_PCIE | CODE_OF_GPU));
}

static enum bearing bearing_on(const struct rank *rank, const struct entry *entry)
{
	const char *gpu = json_get_text(rank->json, "gpu");
	bool identified = strchr(gpu, ':') || text_starts(gpu, "GPU-");

	if (entry->origin != rank->origin)
		return ON_NOTHING;
	if (identified && names_gpu(entry->event, gpu))
		return ON_ITS_GPU;
	if (is_fault_of_host(entry->event) || json_get_text(entry->event, "group")[0])
		return ON_WHAT_IT_USES;
	return !identified && finding_can_stop_job(entry->event) ? ON_WHAT_IT_USES : ON_ITS_NODE;
}

static bool is_cleared_by(const struct timeline *timeline, const struct entry *raised, int64_t time)
{
	const struct entry *end = timeline->entries + timeline->entry_count;

	for (const struct entry *e = raised + 1; e < end && e->time < time; e++)
		if (e->origin == raised->origin &&
		    text_equal(json_get_text(e->event, "kind"), EVENT_FINDING_CLEARED) &&
		    text_equal(json_get_text(e->event, "code"),
			       json_get_text(raised->event, "code")) &&
		    text_equal(json_get_text(e->event, "subject"),
			       json_get_text(raised->event, "subject")))
			return true;
	return false;
}

static bool has_rank_on(const struct attempt *attempt, const struct origin *origin)
{
	FOR_EACH_RANK (rank, attempt)
		if (rank->origin == origin)
			return true;
	return false;
}

/* A fault that is old and still open can slow a rank. The job ran with it, so it stopped none. */
static enum bearing bearing_of(const struct attempt *attempt, const struct timeline *timeline,
			       const struct diagnosis *diagnosis, const struct entry *entry)
{
	int64_t from = diagnosis->time - EXPLAIN_LOOK_BACK;
	enum bearing bearing;

	if (!text_equal(json_get_text(entry->event, "kind"), EVENT_FINDING_RAISED) ||
	    entry->time > diagnosis->noticed + FINDING_DELAY)
		return ON_NOTHING;
	if (!diagnosis->rank)
		return entry->time >= from && finding_can_stop_job(entry->event) &&
				       has_rank_on(attempt, entry->origin)
			       ? ON_WHAT_IT_USES
			       : ON_NOTHING;
	bearing = bearing_on(diagnosis->rank, entry);
	if (bearing == ON_NOTHING || is_cleared_by(timeline, entry, from))
		return ON_NOTHING;
	return entry->time >= from || diagnosis->trouble == TROUBLE_SLOW ? bearing : ON_ITS_NODE;
}

/* Prefers the closer bearing, then the more severe finding, then the earlier. */
static void find_finding(const struct attempt *attempt, const struct timeline *timeline,
			 struct diagnosis *diagnosis)
{
	enum bearing best = ON_NOTHING;

	for (size_t i = 0; i < timeline->entry_count; i++) {
		const struct entry *entry = &timeline->entries[i];
		enum bearing bearing = bearing_of(attempt, timeline, diagnosis, entry);

		if (bearing > best || (bearing == best && diagnosis->finding &&
				       finding_severity(entry->event) >
					       finding_severity(diagnosis->finding->event))) {
			best = bearing;
			diagnosis->finding = entry;
		}
	}
	diagnosis->explained = best >= ON_WHAT_IT_USES;
}

static const struct entry *find_oom_kill(const struct timeline *timeline, const struct rank *rank)
{
	for (size_t i = 0; rank && rank->ended != NEVER && i < timeline->entry_count; i++) {
		const struct entry *entry = &timeline->entries[i];

		if (entry->origin == rank->origin &&
		    llabs(entry->time - rank->ended) <= FINDING_DELAY &&
		    text_equal(json_get_text(entry->event, "kind"), EVENT_OOM_KILL))
			return entry;
	}
	return NULL;
}

int diagnose(struct attempt *attempt, const struct timeline *timeline, struct diagnosis *diagnosis)
{
	*diagnosis = (struct diagnosis){0};
	if (find_trouble(attempt, diagnosis) < 0)
		return -1;
	diagnose_absence(attempt, diagnosis);
	if (attempt->mixed) {
		diagnosis->rank = NULL;
		if (diagnosis->trouble == TROUBLE_SLOW)
			diagnosis->trouble = TROUBLE_NONE;
	}
	if (diagnosis->trouble != TROUBLE_NONE && diagnosis->trouble != TROUBLE_MISMATCH)
		find_finding(attempt, timeline, diagnosis);
	if (diagnosis->trouble == TROUBLE_FAILED)
		diagnosis->oom_kill = find_oom_kill(timeline, diagnosis->rank);
	return 0;
}
