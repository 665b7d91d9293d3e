/*
 * Tells a rank that has extra work from one that is slow.
 *
 * Both keep the others waiting. But a slow rank is late after all the work that they share, while
 * one that saves checkpoints, evaluates or logs is on time in most steps.
 *
 * The evidence does not say where a step ends, so each cycle of calls is taken as a *round*. A
 * round may be a layer, or a tiny collective that follows no work, so rounds count by their length.
 *
 * A rank can also seem to be on time because clocks are uncertain, or because it would have waited
 * for a message anyway. Then a few long delays must be seen to account for its slowness.
 */
#include <sys/param.h>

#include "explain/series.h"

#define LATE_SHARE 0.3	    /* of what its slowness would add to a round */
#define ON_TIME 0.6	    /* the share of the rounds in which a rank with extra work is */
#define LONG_ROUND_US 50000 /* more than a collective itself takes, even on a busy machine */

/* How much later the member came to each collective than its peers, on average. */
struct lateness {
	struct series own;
	int64_t total_us[MOST_CALLS], peers[MOST_CALLS];
	bool is_understated;
};

struct tally {
	const struct slowness *slowness; /* that is to be explained */
	bool is_understated;
	int64_t work_us, on_time_us, late_us;
	size_t rounds, long_rounds, long_on_time;
};

static bool has_peer_on_its_node(const struct membership *member)
{
	FOR_EACH_MEMBER (peer, member->group)
		if (peer != member && peer->rank->origin == member->rank->origin)
			return true;
	return false;
}

static void add_peer(struct lateness *lateness, const struct membership *member,
		     const struct membership *peer, int64_t first)
{
	const struct series *own = &lateness->own;
	int64_t error = 1000 * rank_clock_error(member->rank, peer->rank);
	bool have_waits = series_have_waits(member->group);
	struct series other;

	series_read(&other, peer, first);
	for (size_t i = 0; i < MOST_CALLS; i++) {
		bool by_waits = have_waits && own->waited[i] >= 0 && other.waited[i] >= 0;
		int64_t late;

		if (own->enqueued[i] < 0 || other.enqueued[i] < 0)
			continue;
		late = by_waits ? other.waited[i] - own->waited[i]
				: own->enqueued[i] - other.enqueued[i] - error;
		lateness->total_us[i] += MAX(-LONGEST_US, MIN(late, LONGEST_US));
		lateness->peers[i]++;
		lateness->is_understated |= !by_waits && error;
	}
}

/* Peers on its own node share its clock, so they are preferred. */
static void measure(struct lateness *lateness, const struct membership *member)
{
	int64_t first = series_first(member->group);
	bool is_local = has_peer_on_its_node(member);

	series_read(&lateness->own, member, first);
	lateness->is_understated = member->rank->role;
	FOR_EACH_MEMBER (peer, member->group)
		if (peer != member && (!is_local || peer->rank->origin == member->rank->origin))
			add_peer(lateness, member, peer, first);
}

static void add_round(struct tally *tally, const struct lateness *lateness, size_t from, size_t to)
{
	const int64_t *enqueued = lateness->own.enqueued;
	int64_t length = MIN(enqueued[to] - enqueued[from], LONGEST_US), late = 0, work;
	bool is_late;

	for (size_t i = from; i <= to; i++) {
		if (!lateness->peers[i])
			return;
		if (i > from)
			late = MAX(late, lateness->total_us[i] / lateness->peers[i]);
	}
	late = MIN(late, length);
	work = length - late;
	is_late = (double)late >= LATE_SHARE * tally->slowness->share * (double)work;
	tally->rounds++;
	tally->work_us += work;
	tally->on_time_us += is_late ? 0 : work;
	tally->late_us += is_late ? late : 0;
	tally->long_rounds += work >= LONG_ROUND_US;
	tally->long_on_time += work >= LONG_ROUND_US && !is_late;
}

/* A step begins with its longest gap. A round that began elsewhere would be late for two steps. */
static size_t first_round(const struct series *series, size_t cycle)
{
	double longest = 0;
	size_t first = 0;

	for (size_t from = 0; from < cycle; from++) {
		double gaps = 0;

		for (size_t i = from; i + 1 < MOST_CALLS; i += cycle)
			if (series->enqueued[i] >= 0 && series->enqueued[i + 1] >= 0)
				gaps += (double)(series->enqueued[i + 1] - series->enqueued[i]);
		if (gaps > longest) {
			longest = gaps;
			first = from;
		}
	}
	return first;
}

static struct tally count_rounds(const struct membership *member, const struct slowness *slowness)
{
	size_t cycle = calls_in_cycle(member);
	struct lateness lateness = {0};
	struct tally tally = {slowness};

	measure(&lateness, member);
	tally.is_understated = lateness.is_understated;
	for (size_t i = first_round(&lateness.own, cycle); i + cycle < MOST_CALLS; i += cycle)
		add_round(&tally, &lateness, i, i + cycle);
	return tally;
}

/* An evaluation by all ranks can outweigh the steps, so long rounds are also counted, if many. */
static bool is_mostly_on_time(const struct tally *tally)
{
	return (double)tally->on_time_us > ON_TIME * (double)tally->work_us ||
	       (8 * tally->long_rounds >= tally->rounds &&
		(double)tally->long_on_time > ON_TIME * (double)tally->long_rounds);
}

static bool accounts_for_slowness(const struct tally *tally)
{
	double excess = tally->slowness->busy - tally->slowness->peer_busy;

	return (double)tally->late_us > excess / 2 * (double)(tally->work_us + tally->late_us);
}

static bool shows_lateness(const struct membership *member, const struct rank *rank)
{
	return member->rank == rank && member->group->count > 1 &&
	       series_show_arrivals(member->group);
}

bool rank_has_extra_work(const struct attempt *attempt, const struct rank *rank,
			 const struct slowness *slowness)
{
	const struct membership *first = attempt->memberships;
	const struct membership *end = first + attempt->membership_count;
	bool is_on_time = false, is_certain = false;
	int64_t most = 0;

	for (const struct membership *member = first; member < end; member++)
		if (shows_lateness(member, rank) && member->group->alike)
			most = MAX(most, member->enqueued);
	for (const struct membership *member = first; member < end; member++) {
		struct tally tally;

		if (!shows_lateness(member, rank))
			continue;
		tally = count_rounds(member, slowness);
		/* A group that is seldom used may meet only after checkpoints. */
		if (2 * member->enqueued < most) {
			is_certain |= accounts_for_slowness(&tally);
		} else if (member->group->alike && tally.rounds >= FEWEST_CALLS) {
			if (!is_mostly_on_time(&tally))
				return false;
			is_on_time = true;
			is_certain |= !tally.is_understated || accounts_for_slowness(&tally);
		}
	}
	return is_on_time && is_certain;
}
