/*
 * A pair that fails says nothing of which end is at fault. So a port is blamed only by witnesses:
 * partners with which it did badly, and which do well with others.
 *
 * - It has failed if it has two witnesses and never passed. One that passed now and then has failed
 *   if it lost packets with three witnesses for each pass. Silence does not count there, since a
 *   few ports on a network of their own pass with each other and reach nobody else.
 * - Two kinds of port have witnesses and may still be sound, so they are only unclear. One passes
 *   within its switch: InfiniBand routes by destination, so one bad link between switches can
 *   spoil all other traffic to it. The other reaches no port of its node, as a node's one port on
 *   the storage network does, and the spec does not say that it should.
 * - A failure with a port of any of those kinds is explained. One that is not explained, and that
 *   no later try of the same pair made good, is unclear at both ends.
 * - A busy host can only lower a bandwidth, so a port is judged by its best. It is slow if that is
 *   below the spec's, or well behind the usual bandwidth of its like, and it has two witnesses.
 */
#include "pairing/blame.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"

/*
 * What is well behind. Ports that reach their rate are steady, and a PCIe link of half the width
 * gives just over 0.5 of that. Below the rate the host sets the pace, and one port's figures vary
 * by a factor of more than 2.
 */
#define NEAR_RATE 0.8
#define BEHIND_STEADY 0.7
#define BEHIND_NOISY 0.35
#define BEHIND_FEW_TRIES 0.1 /* one or two may have fallen into a quiet moment of a busy host */

enum {
	WITNESSES = 2,
	LOSSY_WITNESSES_PER_PASS = 3,
	FAILED_TRIES = 3,   /* how often a port that fails is tried, if there are rounds left */
	SLOW_TRIES = 5,	    /* the same for a slow one, since a bandwidth is noisy */
	MIN_SLOW_TRIES = 3, /* with fewer, a port is not called slower than its like */
	MIN_USUAL_TRIES = 3,
	MIN_SWITCH_PORTS = 3 /* fewer bad ports do not point to their switch */
};

struct blame {
	const struct trials *trials;
	struct probe_outcome *outcomes;
	struct standing *standings;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `trial` is declared */
#define FOR_EACH_TRIAL(trial, blame, port)                          \
	for (const struct trial *trial = (blame)->trials->of[port]; \
	     (trial) < (blame)->trials->of[port] + (blame)->trials->rounds; (trial)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void count_tries(const struct blame *blame, size_t port)
{
	struct probe_outcome *outcome = &blame->outcomes[port];

	*outcome =
		(struct probe_outcome){.loss = UNKNOWN, .gbps = UNKNOWN, .expected_gbps = UNKNOWN};
	blame->standings[port] = (struct standing){0};
	FOR_EACH_TRIAL (trial, blame, port) {
		outcome->tries += trial->result == TRIAL_PASSED || trial_failed(trial);
		outcome->passes += trial->result == TRIAL_PASSED;
		if (trial->result == TRIAL_PASSED && trial->gbps > outcome->gbps)
			outcome->gbps = trial->gbps;
	}
}

static size_t count_with(const struct blame *blame, size_t port, size_t partner,
			 enum trial_result result)
{
	size_t count = 0;

	FOR_EACH_TRIAL (trial, blame, port)
		count += trial->result == result && trial->partner == partner;
	return count;
}

/* So that a partner is counted once. */
static bool is_first_of_pair(const struct blame *blame, size_t port, const struct trial *trial)
{
	for (const struct trial *before = blame->trials->of[port]; before < trial; before++)
		if (before->partner == trial->partner &&
		    (before->result == trial->result ||
		     (trial_failed(before) && trial_failed(trial))))
			return false;
	return true;
}

static bool pair_never_passed(const struct blame *blame, size_t port, const struct trial *trial)
{
	return trial_failed(trial) && !count_with(blame, port, trial->partner, TRIAL_PASSED);
}

static void note_failure(const struct blame *blame, size_t port, const struct trial *trial)
{
	struct probe_outcome *outcome = &blame->outcomes[port];

	if (trial->loss < outcome->loss)
		return;
	outcome->loss = trial->loss;
	outcome->partner = trial->partner;
	TEXT_SET(outcome->reason, blame->trials->paths[trial->path].reason);
}

static bool passes_only_within_switch(const struct blame *blame, size_t port)
{
	FOR_EACH_TRIAL (trial, blame, port)
		if (trials_share_switch(blame->trials, port, trial->partner)
			    ? trial_failed(trial)
			    : trial->result == TRIAL_PASSED)
			return false;
	return blame->outcomes[port].passes;
}

static bool may_be_on_another_network(const struct blame *blame, size_t port)
{
	FOR_EACH_TRIAL (trial, blame, port)
		if (trial->result == TRIAL_PASSED ||
		    (trial_failed(trial) && !blame->trials->paths[trial->path].unanswered))
			return false;
	return blame->trials->may_lack_paths;
}

static void find_failed(const struct blame *blame, size_t port)
{
	struct probe_outcome *outcome = &blame->outcomes[port];
	size_t lossy = 0;

	FOR_EACH_TRIAL (trial, blame, port) {
		if (!pair_never_passed(blame, port, trial) ||
		    !is_first_of_pair(blame, port, trial) ||
		    !blame->outcomes[trial->partner].passes)
			continue;
		outcome->witnesses++;
		lossy += trial->result == TRIAL_LOSSY;
	}
	if (outcome->witnesses < WITNESSES)
		return;
	if (passes_only_within_switch(blame, port) || may_be_on_another_network(blame, port))
		outcome->result = PROBE_FAILED_UNCLEAR;
	else if (lossy >= LOSSY_WITNESSES_PER_PASS * outcome->passes)
		outcome->result = PROBE_FAILED;
	else
		return;
	blame->standings[port].stands_out = true;
	FOR_EACH_TRIAL (trial, blame, port)
		if (trial_failed(trial) && blame->outcomes[trial->partner].passes)
			note_failure(blame, port, trial);
}

/* Gives a result to each port that has not failed, as far as loss goes. */
static void find_unclear(const struct blame *blame, size_t port)
{
	struct probe_outcome *outcome = &blame->outcomes[port];

	if (blame->standings[port].stands_out)
		return;
	outcome->result = outcome->passes ? PROBE_PASSED : PROBE_NOT_TESTED;
	FOR_EACH_TRIAL (trial, blame, port) {
		if (!pair_never_passed(blame, port, trial) ||
		    blame->standings[trial->partner].stands_out)
			continue;
		outcome->result = PROBE_FAILED_UNCLEAR;
		note_failure(blame, port, trial);
	}
}

static void find_no_path(const struct blame *blame, const struct pool *pool)
{
	for (size_t i = 0; i < pool->count; i++)
		FOR_EACH_TRIAL (trial, blame, pool->ports[i])
			if (trial->result == TRIAL_PASSED || trial->result == TRIAL_LOSSY)
				return;
	for (size_t i = 0; i < pool->count; i++)
		if (blame->outcomes[pool->ports[i]].tries)
			blame->outcomes[pool->ports[i]].result = PROBE_NO_PATH;
}

static void explain_not_tested(const struct blame *blame, const struct pool *pool, size_t port)
{
	struct probe_outcome *outcome = &blame->outcomes[port];
	const char *reason =
		pool->count < 2 ? "it has no partner" : "the probe ended before its turn";

	FOR_EACH_TRIAL (trial, blame, port)
		if (trial->result == TRIAL_NOT_TESTED)
			reason = blame->trials->paths[trial->path].reason;
	TEXT_SET(outcome->reason, outcome->tries ? "its only partners were faulty" : reason);
}

static void judge_loss(const struct blame *blame, const struct pool *pool)
{
	for (size_t i = 0; i < pool->count; i++)
		find_failed(blame, pool->ports[i]);
	for (size_t i = 0; i < pool->count; i++)
		find_unclear(blame, pool->ports[i]);
	if (blame->trials->may_lack_paths)
		find_no_path(blame, pool);
	for (size_t i = 0; i < pool->count; i++) {
		size_t port = pool->ports[i];
		const struct probe_outcome *outcome = &blame->outcomes[port];
		struct standing *standing = &blame->standings[port];

		if (outcome->result == PROBE_NOT_TESTED)
			explain_not_tested(blame, pool, port);
		standing->good = outcome->passes && !standing->stands_out;
		standing->suspect = !outcome->passes && outcome->result != PROBE_NO_PATH &&
				    (outcome->tries < FAILED_TRIES || !standing->stands_out);
		standing->doubted_pair =
			outcome->result == PROBE_FAILED_UNCLEAR && standing->good &&
			blame->outcomes[outcome->partner].passes &&
			count_with(blame, port, outcome->partner, TRIAL_SILENT) +
					count_with(blame, port, outcome->partner, TRIAL_LOSSY) ==
				1;
	}
}

static double well_behind(double usual, double rate, bool from_few_tries)
{
	if (rate > 0 && usual >= NEAR_RATE * rate)
		return usual * BEHIND_STEADY;
	return usual * (from_few_tries ? BEHIND_FEW_TRIES : BEHIND_NOISY);
}

static double median(double *values, size_t count)
{
	return count ? array_median(values, count) : UNKNOWN;
}

/*
 * The median of the tries between ports of one rate, without the ports that are far behind. In a
 * small pool one of those has a part in half of all tries. `values` has room for every try.
 */
static void expect_usual(const struct blame *blame, const struct pool *pool, size_t of,
			 double *values)
{
	const struct probe_port *ports = blame->trials->ports;
	double rate = ports[of].rate_gbps;
	size_t count = 0;

	for (size_t i = 0; i < pool->count; i++)
		if (ports[pool->ports[i]].rate_gbps == rate &&
		    blame->outcomes[pool->ports[i]].gbps > 0)
			values[count++] = blame->outcomes[pool->ports[i]].gbps;

	double least = well_behind(median(values, count), rate, false);

	count = 0;
	for (size_t i = 0; i < pool->count; i++) {
		size_t port = pool->ports[i];

		if (ports[port].rate_gbps != rate || blame->outcomes[port].gbps < least)
			continue;
		FOR_EACH_TRIAL (trial, blame, port)
			if (trial->result == TRIAL_PASSED && trial->gbps > 0 &&
			    ports[trial->partner].rate_gbps == rate &&
			    blame->outcomes[trial->partner].gbps >= least)
				values[count++] = trial->gbps;
	}
	blame->outcomes[of].expected_gbps = median(values, count);
	/* Each try was counted at both of its ends. */
	blame->standings[of].least_gbps =
		well_behind(blame->outcomes[of].expected_gbps, rate, count / 2 < MIN_USUAL_TRIES);
}

static int set_expected_gbps(const struct blame *blame, const struct pool *pool)
{
	double *values = calloc(pool->count * PROBE_MAX_ROUNDS, sizeof(*values));
	const struct probe_port *ports = blame->trials->ports;

	if (!values)
		return -1;
	for (size_t i = 0; i < pool->count; i++) {
		size_t port = pool->ports[i];
		const size_t *like = pool->ports;

		while (*like != port && (ports[*like].rate_gbps != ports[port].rate_gbps ||
					 ports[*like].min_gbps > 0))
			like++;
		if (ports[port].min_gbps > 0) {
			blame->outcomes[port].expected_gbps = ports[port].min_gbps;
			blame->standings[port].least_gbps = ports[port].min_gbps;
		} else if (*like != port) {
			blame->outcomes[port].expected_gbps = blame->outcomes[*like].expected_gbps;
			blame->standings[port].least_gbps = blame->standings[*like].least_gbps;
		} else {
			expect_usual(blame, pool, port, values);
		}
	}
	free(values);
	return 0;
}

static bool is_behind(const struct blame *blame, size_t port)
{
	return blame->outcomes[port].gbps >= 0 &&
	       blame->outcomes[port].gbps < blame->standings[port].least_gbps;
}

static void find_slow(const struct blame *blame, size_t port)
{
	struct probe_outcome *outcome = &blame->outcomes[port];
	bool by_spec = blame->trials->ports[port].min_gbps > 0;

	if (outcome->result != PROBE_PASSED || !is_behind(blame, port))
		return;
	blame->standings[port].good = false;
	blame->standings[port].suspect = outcome->tries < SLOW_TRIES;
	outcome->witnesses = 0;
	FOR_EACH_TRIAL (trial, blame, port) {
		if (trial->result != TRIAL_PASSED)
			continue;
		outcome->partner = trial->partner;
		outcome->witnesses +=
			is_first_of_pair(blame, port, trial) &&
			blame->outcomes[trial->partner].gbps >= blame->standings[port].least_gbps;
	}
	if (outcome->witnesses >= WITNESSES && (by_spec || outcome->passes >= MIN_SLOW_TRIES)) {
		outcome->result = PROBE_SLOW;
	} else if (by_spec) {
		outcome->result = PROBE_SLOW_UNCLEAR;
	} else {
		outcome->result = PROBE_NOT_TESTED;
		TEXT_SET(outcome->reason, "it was behind its like, in too few tries to tell");
	}
}

static bool did_badly(const struct probe_outcome *outcome)
{
	return outcome->result != PROBE_NOT_TESTED && outcome->result != PROBE_PASSED &&
	       outcome->result != PROBE_NO_PATH;
}

static bool on_one_switch(const struct probe_port *a, const struct probe_port *b)
{
	return text_equal(a->far_end.id, b->far_end.id) &&
	       (a->far_end.id[0] || text_equal(a->rail, b->rail));
}

/* A pool is sorted by switch. */
static void find_switches(const struct blame *blame, const struct pool *pool)
{
	const struct probe_port *ports = blame->trials->ports;

	for (size_t first = 0, end = 0; first < pool->count; first = end) {
		size_t bad = 0, passed = 0;

		for (; end < pool->count &&
		       on_one_switch(&ports[pool->ports[first]], &ports[pool->ports[end]]);
		     end++) {
			bad += did_badly(&blame->outcomes[pool->ports[end]]);
			passed += blame->outcomes[pool->ports[end]].result == PROBE_PASSED;
		}
		for (size_t i = first; i < end && bad >= MIN_SWITCH_PORTS && bad > passed; i++)
			blame->outcomes[pool->ports[i]].shares_switch =
				did_badly(&blame->outcomes[pool->ports[i]]);
	}
}

int probe_blame(const struct trials *trials, struct probe_outcome *outcomes,
		struct standing *standings)
{
	const struct blame blame = {trials, outcomes, standings};

	for (size_t port = 0; port < trials->port_count; port++)
		count_tries(&blame, port);
	for (size_t at = 0; at < trials->pool_count; at++) {
		const struct pool *pool = &trials->pools[at];

		judge_loss(&blame, pool);
		if (set_expected_gbps(&blame, pool) < 0)
			return -1;
		for (size_t i = 0; i < pool->count; i++)
			find_slow(&blame, pool->ports[i]);
		find_switches(&blame, pool);
	}
	for (size_t port = 0; port < trials->port_count; port++) {
		if (!trials->ports[port].skipped[0])
			continue;
		outcomes[port].result = PROBE_NOT_TESTED;
		TEXT_SET(outcomes[port].reason, trials->ports[port].skipped);
		standings[port] = (struct standing){0};
	}
	return 0;
}
