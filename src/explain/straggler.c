/*
 * The member that one group keeps waiting for.
 *
 * The group's latest collectives are cut into steps, and in each step the rank that came last is
 * late by its lead over the rank before it. A *straggler* is late by a good part of the step in
 * most steps, in both halves of the record. One long pause, such as a checkpoint, makes no
 * straggler, and neither does a busy machine that delays now this rank and now that. Frequent
 * pauses are taken for steps here, and extra.c tells them apart.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "explain/series.h"

#define LATE_SHARE 0.12	   /* of its peers' time for a step */
#define LEAST_LATE_US 1000 /* less is the scheduler's doing */
#define LATE_STEPS 0.7	   /* the share of the steps in which a straggler is late */
#define ENOUGH_STEPS 24
#define FEWEST_STEPS 5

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
	int64_t *early;	       /* for each, how much sooner than the last member it came, summed */
	struct meeting meetings[MOST_CALLS];
	size_t count;
};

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

static void add_meeting(struct survey *survey, size_t call)
{
	const struct series *series = survey->series;
	struct meeting meeting = {.lead = NEVER};
	size_t members = survey->group->count;
	bool by_waits = series_have_waits(survey->group);

	for (size_t i = 0; i < members; i++) {
		if (series[i].enqueued[call] < 0 || series[i].enqueued[call + 1] < 0)
			return;
		by_waits &= series[i].waited[call] >= 0;
	}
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
		survey->early[i] += lead;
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
	int64_t first = series_first(group);

	for (size_t i = 0; i < group->count; i++)
		series_read(&survey->series[i], &group->members[i], first);
	for (size_t call = 0; call + 1 < MOST_CALLS; call++)
		add_meeting(survey, call);
}

static void judge_group(struct group *group, struct survey *survey)
{
	int64_t elapsed = 1;

	if (survey->count < FEWEST_CALLS)
		return;
	for (size_t i = 0; i < survey->count; i++)
		elapsed += survey->meetings[i].gap;
	for (size_t i = 0; i < group->count; i++)
		group->members[i].waiting = (double)survey->early[i] / (double)elapsed;
	merge_into_steps(survey);
	group->shows_steps = survey->count >= ENOUGH_STEPS;
	group->straggler = find_straggler(survey, &group->slowness);
}

int group_find_straggler(struct group *group)
{
	struct survey survey = {group};
	int rc = -1;

	if (group->count < 2 || !series_show_arrivals(group))
		return 0;
	if ((survey.series = calloc(group->count, sizeof *survey.series)) &&
	    (survey.early = calloc(group->count, sizeof *survey.early))) {
		survey_group(&survey);
		judge_group(group, &survey);
		rc = 0;
	}
	free(survey.series);
	free(survey.early);
	return rc;
}
