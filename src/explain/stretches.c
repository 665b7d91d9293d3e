/*
 * The GPU that takes longer than its peers between collectives.
 *
 * Members sample the same stretches (trace/evidence.h), so the record spans many steps however
 * many collectives a step has, and needs no common clock. A GPU is slow if its stretch is well
 * above every peer's in nearly all samples. Samples are drawn by the peers' lengths, so a
 * checkpoint on one rank counts as one late step.
 *
 * A longer stretch does not always mean slower work. While a collective on another stream waits for
 * the last rank, the early ones compute on, and their next stretch is shorter by as much. A GPU
 * that fell a little behind once thus seems slow until the next collective that blocks. So only
 * these are judged:
 *
 * - Pure stretches, as in tensor parallelism. All members begin such work at the same moment.
 * - Any stretches of ranks that only reduce gradients, as with DDP, if the longest are late too.
 *   Those hold the optimizer and the forward pass, which wait for the last bucket.
 *
 * FSDP has neither. Its forward pass is cut up by collectives that do not block, and a GPU that is
 * ahead is always inside one, whether it is faster by 3% or by 30%.
 */
#include <sys/param.h>

#include "base/array.h"
#include "explain/series.h"

#define MOST_SAMPLES 128
#define SAMPLE_US 268000 /* the time that a sample of a shorter stretch stands for */

#define LATEST_SAMPLES 32
#define FEWEST_SAMPLES 12
#define SHORTEST_WORK_US 4000000
#define LONGER 1.2	  /* than any peer's stretch */
#define LATE_SAMPLES 0.85 /* the share of them in which a slow GPU's is */
#define LEAST_WORK 0.15	  /* the share of the time that the samples must stand for */
#define LEAST_LOSS 0.05	  /* and that the peers must lose in them */

/* One stretch, as the members that sampled it saw it. It was shorter on the others. */
struct sample {
	int64_t number, ms;
	bool is_pure;
	const struct membership *slowest;
	int64_t longest_us, second_us, total_us, members;
};

struct samples {
	struct sample items[MOST_SAMPLES];
	size_t count;
};

static void read_samples(struct samples *samples, const struct membership *member)
{
	const json_t *json = json_object_get(member->json, "stretches");
	const char *numbers = json_get_text(json, "numbers"), *ends = json_get_text(json, "ms");
	const char *lengths = json_get_text(json, "us"), *pure = json_get_text(json, "pure");
	int64_t number = 0, ms = 0;

	for (samples->count = 0; *pure && samples->count < MOST_SAMPLES; pure++) {
		int64_t calls = next_word(&numbers), since = next_word(&ends);
		int64_t us = next_word(&lengths);

		if (calls <= 0 || since < 0 || us < 0)
			return;
		number += calls;
		ms += since;
		samples->items[samples->count++] =
			(struct sample){number, ms, *pure == '1', member, us, 0, us, 1};
	}
}

static void merge(struct sample *sample, const struct sample *other)
{
	sample->second_us = MAX(sample->second_us, MIN(sample->longest_us, other->longest_us));
	if (other->longest_us > sample->longest_us) {
		sample->longest_us = other->longest_us;
		sample->slowest = other->slowest;
	}
	sample->is_pure &= other->is_pure;
	sample->total_us += MIN(other->total_us, LONGEST_US);
	sample->members++;
}

/* Keeps those of the first member's samples that a peer has too, and that no record has lost. */
static void survey_group(struct samples *samples, const struct group *group)
{
	int64_t first = 0, last = group->members->completed;
	struct samples other;
	size_t kept = 0;

	read_samples(samples, group->members);
	for (size_t m = 1; samples->count && m < group->count; m++) {
		read_samples(&other, &group->members[m]);
		first = MAX(first, other.count ? other.items[0].number : 0);
		last = MIN(last, group->members[m].completed);
		for (size_t i = 0, j = 0; i < samples->count && j < other.count;) {
			int order = order_of(samples->items[i].number, other.items[j].number);

			if (!order)
				merge(&samples->items[i], &other.items[j]);
			i += order <= 0;
			j += order >= 0;
		}
	}
	for (size_t i = 0; i < samples->count; i++)
		if (samples->items[i].members > 1 && samples->items[i].number >= first &&
		    samples->items[i].number <= last)
			samples->items[kept++] = samples->items[i];
	samples->count = kept;
}

static void keep_pure(struct samples *pure, const struct samples *all)
{
	pure->count = 0;
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].is_pure)
			pure->items[pure->count++] = all->items[i];
}

/* The average of all but the slowest member. */
static double usual_us(const struct sample *sample)
{
	return MAX((double)(sample->total_us - sample->longest_us) / (double)(sample->members - 1),
		   1);
}

static double excess_of(const struct sample *sample)
{
	return (double)sample->longest_us / usual_us(sample) - 1;
}

static bool is_late(const struct sample *sample, const struct membership *member)
{
	return sample->slowest == member &&
	       (double)sample->longest_us >= LONGER * (double)sample->second_us;
}

/* Whether the member is late in nearly all samples of at least that length. */
static bool is_late_from(const struct sample *items, size_t count, const struct membership *member,
			 double shortest_us)
{
	size_t all = 0, late = 0;

	for (size_t i = 0; i < count; i++) {
		all += usual_us(&items[i]) >= shortest_us;
		late += usual_us(&items[i]) >= shortest_us && is_late(&items[i], member);
	}
	return (double)late >= LATE_SAMPLES * (double)all;
}

static bool is_late_in_longest(const struct sample *items, size_t count,
			       const struct membership *member)
{
	double longest = 0;

	for (size_t i = 0; i < count; i++)
		if (!items[i].is_pure)
			longest = MAX(longest, usual_us(&items[i]));
	return is_late_from(items, count, member, longest / 2);
}

/* The share of the time that the samples stand for; 0 if they are too few to judge. */
static double share_of_time(const struct sample *items, size_t count)
{
	double work = 0;

	for (size_t i = 1; i < count; i++)
		work += MAX(usual_us(&items[i]), SAMPLE_US);
	if (count < FEWEST_SAMPLES || work < SHORTEST_WORK_US)
		return 0;
	return work / 1000 / (double)MAX(items[count - 1].ms - items[0].ms, 1);
}

/* Only the member that is slowest in more than half of the samples can be slow. */
static const struct membership *most_often_slowest(const struct sample *items, size_t count)
{
	const struct membership *member = NULL;
	size_t votes = 0;

	for (size_t i = 0; i < count; i++) {
		member = votes ? member : items[i].slowest;
		votes = items[i].slowest == member ? votes + 1 : votes - 1;
	}
	return member;
}

static struct slowness measure(const struct sample *items, size_t count,
			       const struct membership *member)
{
	struct slowness slowness = {.steps = count, .is_sampled = true};
	double excesses[MOST_SAMPLES];

	for (size_t i = 0; i < count; i++) {
		excesses[i] = items[i].slowest == member ? excess_of(&items[i]) : 0;
		slowness.late_steps += is_late(&items[i], member);
	}
	slowness.share = array_median(excesses, count);
	return slowness;
}

/* Returns whether these samples are enough to show a slow GPU. */
static bool judge(struct group *group, const struct sample *items, size_t count)
{
	const struct membership *member = most_often_slowest(items, count);
	double work = share_of_time(items, count);
	struct slowness slowness;

	if (!member || work < LEAST_WORK)
		return false;
	slowness = measure(items, count, member);
	if (is_late_from(items, count, member, 0) && is_late_in_longest(items, count, member) &&
	    slowness.share * work >= LEAST_LOSS) {
		member->rank->slow_in = group;
		group->slowness = slowness;
	}
	return true;
}

/* A GPU may have turned slow only lately, so the latest samples are also tried alone. */
static bool judge_samples(struct group *group, const struct samples *samples)
{
	size_t older = samples->count - MIN(samples->count, LATEST_SAMPLES);
	bool can_judge = judge(group, samples->items, samples->count);

	return (older && judge(group, samples->items + older, LATEST_SAMPLES)) || can_judge;
}

/* A rank with messages or a subgroup may spend a stretch in waiting there. */
static bool only_reduces_gradients(const struct group *group)
{
	FOR_EACH_MEMBER (member, group)
		if (member->rank->role || !member->rank->traced || member->rank->has_subgroup ||
		    json_is_true(json_object_get(member->json, "sharded")))
			return false;
	return true;
}

static void find_subgroups(struct attempt *attempt)
{
	for (size_t i = 0; i < attempt->membership_count; i++) {
		const struct membership *member = &attempt->memberships[i];
		int64_t size = member->group->size;

		member->rank->has_subgroup |=
			member->enqueued >= FEWEST_CALLS && size != 1 && size != attempt->world;
	}
}

bool attempt_find_slow_gpus(struct attempt *attempt)
{
	struct samples all, pure;
	bool can_judge = false;

	find_subgroups(attempt);
	for (size_t i = 0; i < attempt->group_count; i++) {
		struct group *group = &attempt->groups[i];

		if (!group->alike)
			continue;
		survey_group(&all, group);
		keep_pure(&pure, &all);
		can_judge |= judge_samples(group, &pure);
		if (all.count && only_reduces_gradients(group))
			can_judge |= judge_samples(group, &all);
	}
	return can_judge;
}
