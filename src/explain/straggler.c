/*
 * The member that one group keeps waiting for.
 *
 * The group's latest collectives are cut into steps, and in each step the rank that came last is
 * late by its lead over the rank before it. A *straggler* is late by a good part of the step in
 * most steps, in both halves of the record. One long pause, such as a checkpoint, makes no
 * straggler, and neither does a busy machine that delays now this rank and now that.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/attempt.h"

#define MOST_CALLS 128
#define LONGEST_US (DAY * 1000)

#define LATE_SHARE 0.12	   /* of its peers' time for a step */
#define LEAST_LATE_US 1000 /* less is the scheduler's doing */
#define LATE_STEPS 0.7	   /* the share of the steps in which a straggler is late */
#define ENOUGH_STEPS 24
#define FEWEST_STEPS 5
#define LONGEST_BUCKET_US 20000

/* One member's latest collectives, in microseconds, from the group's first common one. */
struct series {
	int64_t enqueued[MOST_CALLS], waited[MOST_CALLS]; /* or NOT_KNOWN */
	int64_t early; /* how much sooner than the last member it came, summed */
};

/* One collective, as all members saw it. */
struct meeting {
	size_t last;  /* the member that came last */
	int64_t lead; /* over the member before it, less what the clocks may be wrong */
	int64_t late; /* against the average of the others */
	int64_t gap;  /* until the next collective */
};

struct survey {
	const struct group *group;
	struct series *series; /* one for each member */
	struct meeting meetings[MOST_CALLS];
	size_t count;
};

int64_t next_word(const char **at)
{
	const char *word = *at;
	int64_t value = 0;

	for (; **at >= '0' && **at <= '9' && value <= LONGEST_US; ++*at)
		value = value * 10 + (**at - '0');
	if (*at == word || (**at && **at != ' '))
		value = NOT_KNOWN;
	while (**at && *(*at)++ != ' ')
		continue;
	return value;
}

static int64_t first_timed(const struct membership *member)
{
	return MAX(0, json_get_int(json_object_get(member->json, "times"), "first", 0));
}

static void read_series(const struct membership *member, int64_t first, struct series *series)
{
	const json_t *times = json_object_get(member->json, "times");
	const char *enqueued = json_get_text(times, "enqueued");
	const char *waited = json_get_text(times, "waited");
	int64_t base = json_get_int(times, "base_us", 0);
	int64_t time = MAX(0, MIN(base, INT64_MAX / 4)) - member->rank->origin->offset * 1000;

	for (int64_t i = MAX(first_timed(member) - first, -2 * MOST_CALLS); i < MOST_CALLS; i++) {
		int64_t delta = next_word(&enqueued), wait = next_word(&waited);

		time += MAX(delta, 0);
		if (i >= 0) {
			series->enqueued[i] = delta < 0 || time < 0 ? NOT_KNOWN : time;
			series->waited[i] = wait;
		}
	}
}

/* All members finish together, so the shortest wait marks the last to come, whatever the clocks. */
static int64_t arrival(const struct series *series, size_t call, bool by_waits)
{
	return by_waits ? -series->waited[call] : series->enqueued[call];
}

static int64_t lead_over(const struct survey *survey, size_t last, size_t other, size_t call,
			 bool by_waits)
{
	const struct membership *members = survey->group->members;
	int64_t lead = arrival(&survey->series[last], call, by_waits) -
		       arrival(&survey->series[other], call, by_waits);

	return by_waits ? lead
			: lead - 1000 * rank_clock_error(members[last].rank, members[other].rank);
}

/* A host runs ahead of its GPU, so the one that enqueues last may delay nobody. */
static bool is_on_gpus(const struct group *group)
{
	return text_equal(group->members->source, "nccl") ||
	       text_starts(group->members->id, "nccl:");
}

static void add_meeting(struct survey *survey, size_t call)
{
	const struct series *series = survey->series;
	struct meeting meeting = {.lead = NEVER};
	size_t members = survey->group->count;
	/* PyTorch's recorder is polled, so it dates a completion too coarsely. */
	bool by_waits = !text_equal(survey->group->members->source, "torch");

	for (size_t i = 0; i < members; i++) {
		if (series[i].enqueued[call] < 0 || series[i].enqueued[call + 1] < 0)
			return;
		by_waits &= series[i].waited[call] >= 0;
	}
	if (!by_waits && is_on_gpus(survey->group))
		return;
	for (size_t i = 1; i < members; i++)
		if (arrival(&series[i], call, by_waits) >
		    arrival(&series[meeting.last], call, by_waits))
			meeting.last = i;
	meeting.gap = series[meeting.last].enqueued[call + 1] - series[meeting.last].enqueued[call];
	for (size_t i = 0; i < members; i++) {
		int64_t lead = lead_over(survey, meeting.last, i, call, by_waits);

		if (i == meeting.last)
			continue;
		meeting.lead = MIN(meeting.lead, lead);
		lead = MAX(0, MIN(lead, LONGEST_US));
		meeting.late += lead;
		survey->series[i].early += lead;
	}
	meeting.late /= (int64_t)MAX(members - 1, 1);
	survey->meetings[survey->count++] = meeting;
}

static int compare_integers(const void *a, const void *b)
{
	return order_of(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t sorted_at(int64_t *values, size_t count, size_t position)
{
	ARRAY_SORT(values, count, compare_integers);
	return values[position];
}

/* After how many calls the latest ones repeat, if that can be seen; otherwise 1. */
static size_t calls_in_cycle(const struct membership *member)
{
	for (int64_t cycle = 1; cycle <= FEWEST_CALLS / 2; cycle++) {
		bool repeats = true;

		/* The very last calls of a job that has ended are often not part of a step. */
		for (int64_t n = member->enqueued - FEWEST_CALLS + 1;
		     n + cycle < member->enqueued - 1; n++) {
			struct call a = call_numbered(member, n),
				    b = call_numbered(member, n + cycle);

			repeats &= a.count == b.count && text_equal(a.name, b.name);
		}
		if (repeats)
			return (size_t)cycle;
	}
	return 1;
}

/*
 * Merges the meetings of each step into the one with the longest lead. DDP enqueues a step's
 * buckets without waiting, so a rank that is late once is late for all of them. A step ends with a
 * long gap. The few longest gaps are no measure of that, since they may be pauses.
 */
static void merge_into_steps(struct survey *survey)
{
	size_t steps = 0, calls = 0, cycle = calls_in_cycle(survey->group->members);
	int64_t gaps[MOST_CALLS], long_gap, length = 0;
	struct meeting step = {0};

	for (size_t i = 0; i < survey->count; i++)
		gaps[i] = survey->meetings[i].gap;
	long_gap = sorted_at(gaps, survey->count, survey->count - FEWEST_STEPS) / 2;
	for (size_t i = 0; i < survey->count; i++) {
		const struct meeting meeting = survey->meetings[i];

		if (!calls++ || meeting.lead > step.lead)
			step = meeting;
		length += meeting.gap;
		if (calls >= cycle && meeting.gap >= long_gap) {
			step.gap = length;
			survey->meetings[steps++] = step;
			calls = 0;
			length = 0;
		}
	}
	survey->count = steps;
}

static bool is_late(const struct meeting *step, size_t member)
{
	return step->last == member && step->lead >= LEAST_LATE_US &&
	       (double)step->lead >= LATE_SHARE * (double)(step->gap - step->lead);
}

static size_t count_late(const struct meeting *steps, size_t count, size_t member)
{
	size_t late = 0;

	for (size_t i = 0; i < count; i++)
		late += is_late(&steps[i], member);
	return late;
}

/* A step of many collectives leaves few in the record. Those must be longer, and agree better. */
static bool is_beyond_chance(size_t steps, size_t late_steps, int64_t step_us)
{
	if (steps >= ENOUGH_STEPS)
		return true;
	if (steps >= ENOUGH_STEPS / 2)
		return late_steps + 1 >= steps && step_us >= SECOND * 1000 / 10;
	return late_steps == steps && step_us >= SECOND * 1000;
}

/* Returns whether the member is a straggler in these steps. */
static bool measure(const struct meeting *steps, size_t count, size_t member,
		    struct slowness *slowness)
{
	size_t half = count / 2, early = count_late(steps, half, member);
	size_t recent = count_late(steps + half, count - half, member);
	int64_t lates[MOST_CALLS], lengths[MOST_CALLS], length;

	if (count < FEWEST_STEPS || (double)early < LATE_STEPS * (double)half ||
	    (double)recent < LATE_STEPS * (double)(count - half))
		return false;
	for (size_t i = 0; i < count; i++) {
		lates[i] = steps[i].last == member ? steps[i].late : 0;
		lengths[i] = steps[i].gap;
	}
	length = sorted_at(lengths, count, half);
	*slowness = (struct slowness){0, sorted_at(lates, count, half), count, early + recent};
	slowness->share = (double)slowness->late_us / (double)(length - slowness->late_us);
	/* A rank that is always more than a step behind is not waited for, or has a wrong clock. */
	return length > slowness->late_us && is_beyond_chance(count, early + recent, length);
}

/* Only the member that is last in more than half of the steps can be a straggler. */
static size_t most_often_last(const struct meeting *steps, size_t count)
{
	size_t member = 0, votes = 0;

	for (size_t i = 0; i < count; i++) {
		member = votes ? member : steps[i].last;
		votes = steps[i].last == member ? votes + 1 : votes - 1;
	}
	return member;
}

/* A rank may have turned slow only lately, so the latest steps are also tried alone. */
static const struct membership *find_straggler(const struct survey *survey,
					       struct slowness *slowness)
{
	for (size_t count = survey->count;; count /= 2) {
		const struct meeting *steps = survey->meetings + survey->count - count;
		size_t member = most_often_last(steps, count);

		if (measure(steps, count, member, slowness))
			return &survey->group->members[member];
		if (count < 4 * (size_t)ENOUGH_STEPS)
			return NULL;
	}
}

static void survey_group(struct survey *survey)
{
	const struct group *group = survey->group;
	int64_t first = 0;

	FOR_EACH_MEMBER (member, group)
		first = MAX(first, first_timed(member));
	for (size_t i = 0; i < group->count; i++)
		read_series(&group->members[i], first, &survey->series[i]);
	for (size_t call = 0; call + 1 < MOST_CALLS; call++)
		add_meeting(survey, call);
}

/*
 * FSDP's collectives and DDP's buckets run on a GPU while it computes. A GPU that is a little
 * behind is then last to each of them, and holds nobody up. So they must not be taken for steps.
 */
static bool may_hide_behind_work(const struct survey *survey)
{
	const struct membership *member = survey->group->members;
	size_t brief = 0;
	struct call call;

	if (!is_on_gpus(survey->group))
		return false;
	for (size_t i = 0; (call = call_at(member, i)).number; i++)
		if (text_equal(call.name, "reduce_scatter"))
			return true;
	for (size_t i = 0; i < survey->count; i++)
		brief += survey->meetings[i].gap < LONGEST_BUCKET_US;
	return 2 * brief > survey->count;
}

int group_find_straggler(struct group *group)
{
	struct survey survey = {group, calloc(group->count, sizeof *survey.series)};
	int64_t elapsed = 1;

	if (!survey.series)
		return -1;
	survey_group(&survey);
	for (size_t i = 0; i < survey.count; i++)
		elapsed += survey.meetings[i].gap;
	if (survey.count >= FEWEST_CALLS) {
		for (size_t i = 0; i < group->count; i++)
			group->members[i].waiting =
				(double)survey.series[i].early / (double)elapsed;
		merge_into_steps(&survey);
		if (!may_hide_behind_work(&survey)) {
			group->shows_steps = survey.count >= ENOUGH_STEPS;
			group->straggler = find_straggler(&survey, &group->slowness);
		}
	}
	free(survey.series);
	return 0;
}
