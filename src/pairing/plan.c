/*
 * A plan begins with a survey, in which the ports of each pool meet as in a round-robin tournament.
 * Each later round is for what blame.c still doubts: a suspect meets a good port, a new one if
 * there is any, and a pair that failed just once is tried again. So the number of rounds does not
 * grow with the number of ports.
 *
 * The links between switches can be faulty, and healthy ones are slow when two flows share them.
 * So a suspect's third partner is on its own switch, where only its own link is in doubt.
 */
#include "pairing/plan.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "pairing/blame.h"

#define NOBODY SIZE_MAX

enum { TRIES_BEFORE_NEIGHBOUR = 2 };

struct probe_plan {
	struct trials trials;
	bool by_rail;
	size_t survey_rounds;
	size_t *order; /* the ports by pool, and in a pool by switch */
	struct probe_outcome *outcomes;
	struct standing *standings;

	/* Of the current round. */
	struct probe_pair *pairs;
	size_t pair_count;
	size_t *partners;
};

static int compare_pools(const struct probe_plan *plan, size_t a, size_t b)
{
	const struct probe_port *ports = plan->trials.ports;
	int order = strcmp(ports[a].fabric, ports[b].fabric);

	return order || !plan->by_rail ? order : strcmp(ports[a].rail, ports[b].rail);
}

static int by_pool_and_switch(const void *left, const void *right, void *arg)
{
	const struct probe_plan *plan = arg;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	int order = compare_pools(plan, a, b);

	if (!order)
		order = strcmp(plan->trials.ports[a].far_end.id, plan->trials.ports[b].far_end.id);
	return order ? order : (a > b) - (a < b);
}

static int make_pools(struct probe_plan *plan)
{
	struct trials *trials = &plan->trials;
	struct pool *pool = NULL;
	size_t count = 0;

	for (size_t port = 0; port < trials->port_count; port++)
		if (!trials->ports[port].skipped[0])
			plan->order[count++] = port;
	qsort_r(plan->order, count, sizeof(*plan->order), by_pool_and_switch, plan);
	for (size_t i = 0; i < count; i++) {
		if (!pool || compare_pools(plan, pool->ports[0], plan->order[i])) {
			pool = ARRAY_PUSH(trials->pools, trials->pool_count);
			if (!pool)
				return -1;
			pool->ports = &plan->order[i];
		}
		pool->count++;
	}
	return 0;
}

/* With an odd number of ports, one rests in each round. */
static size_t tournament_rounds(const struct pool *pool)
{
	return pool->count < 2 ? 0 : pool->count - 1 + pool->count % 2;
}

struct probe_plan *probe_plan_create(const struct probe_port *ports, size_t count,
				     enum probe_scope scope, int cross_rail)
{
	struct probe_plan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return NULL;
	plan->by_rail = scope == PROBE_FLEET || !cross_rail;
	plan->trials.may_lack_paths = scope == PROBE_NODE && cross_rail == UNKNOWN;
	plan->trials.port_count = count;
	plan->trials.of = calloc(count + 1, sizeof(*plan->trials.of));
	plan->order = calloc(count + 1, sizeof(*plan->order));
	plan->outcomes = calloc(count + 1, sizeof(*plan->outcomes));
	plan->standings = calloc(count + 1, sizeof(*plan->standings));
	plan->pairs = calloc(count + 1, sizeof(*plan->pairs));
	plan->partners = calloc(count + 1, sizeof(*plan->partners));
	if (!plan->trials.of || !plan->order || !plan->outcomes || !plan->standings ||
	    !plan->pairs || !plan->partners || ARRAY_COPY(plan->trials.ports, ports, count) < 0 ||
	    make_pools(plan) < 0) {
		probe_plan_destroy(plan);
		return NULL;
	}
	for (size_t i = 0; i < plan->trials.pool_count; i++)
		while (plan->survey_rounds < tournament_rounds(&plan->trials.pools[i]) &&
		       plan->survey_rounds < (scope == PROBE_FLEET ? 1 : SURVEY_ROUNDS))
			plan->survey_rounds++;
	return plan;
}

void probe_plan_destroy(struct probe_plan *plan)
{
	if (!plan)
		return;
	free(plan->trials.ports);
	free(plan->trials.pools);
	free(plan->trials.paths);
	free(plan->trials.of);
	free(plan->order);
	free(plan->outcomes);
	free(plan->standings);
	free(plan->pairs);
	free(plan->partners);
	free(plan);
}

static bool is_free(const struct probe_plan *plan, size_t port)
{
	return plan->partners[port] == NOBODY && !plan->trials.ports[port].skipped[0];
}

static void add_pair(struct probe_plan *plan, size_t a, size_t b)
{
	if (!is_free(plan, a) || !is_free(plan, b))
		return;
	plan->partners[a] = b;
	plan->partners[b] = a;
	plan->pairs[plan->pair_count++] = (struct probe_pair){a, b};
}

/* The first round pairs the two ends of the pool, so that traffic crosses between switches. */
static void pair_for_survey(struct probe_plan *plan, const struct pool *pool)
{
	size_t circle = tournament_rounds(pool), round = plan->trials.rounds;

	if (round >= circle)
		return;
	for (size_t step = 1; step <= circle / 2; step++)
		add_pair(plan, pool->ports[(round + step) % circle],
			 pool->ports[(round + circle - step) % circle]);
	if (circle < pool->count)
		add_pair(plan, pool->ports[round], pool->ports[circle]);
}

static size_t times_met(const struct probe_plan *plan, size_t port, size_t other)
{
	size_t count = 0;

	for (size_t round = 0; round < plan->trials.rounds; round++)
		count += plan->trials.of[port][round].result != TRIAL_NONE &&
			 plan->trials.of[port][round].partner == other;
	return count;
}

/*
 * The free good port that this one has met least. The search starts opposite to it in the pool,
 * which is on another switch if there are several.
 */
static size_t find_good(const struct probe_plan *plan, const struct pool *pool, size_t index)
{
	size_t good = NOBODY, least = SIZE_MAX;

	for (size_t step = 0; step < pool->count && least; step++) {
		size_t other = pool->ports[(index + pool->count / 2 + step) % pool->count];

		if (!plan->standings[other].good || !is_free(plan, other))
			continue;

		size_t met = times_met(plan, pool->ports[index], other);

		if (met < least) {
			good = other;
			least = met;
		}
	}
	return good;
}

/* A neighbour, so that the ports of a sound switch pass when another switch has failed them all. */
static size_t find_suspect(const struct probe_plan *plan, const struct pool *pool, size_t index)
{
	for (size_t step = 1; step < pool->count; step++) {
		size_t other = pool->ports[(index + step) % pool->count];

		if (plan->standings[other].suspect && is_free(plan, other) &&
		    !times_met(plan, pool->ports[index], other))
			return other;
	}
	return NOBODY;
}

static bool needs_neighbour(const struct probe_plan *plan, size_t port)
{
	const struct trials *trials = &plan->trials;

	for (const struct trial *at = trials->of[port]; at < trials->of[port] + trials->rounds;
	     at++)
		if (at->result != TRIAL_NONE && trials_share_switch(trials, port, at->partner))
			return false;
	if (!trials->ports[port].far_end.id[0])
		return plan->standings[port].suspect &&
		       plan->outcomes[port].tries == TRIES_BEFORE_NEIGHBOUR;
	return (plan->standings[port].suspect || plan->outcomes[port].result == PROBE_FAILED) &&
	       plan->outcomes[port].tries >= TRIES_BEFORE_NEIGHBOUR;
}

/*
 * The nearest new partner on its switch: a good port if there is one, else a suspect. Where the
 * switches are not known, the nearest good port is the best guess.
 */
static size_t find_neighbour(const struct probe_plan *plan, const struct pool *pool, size_t index)
{
	size_t port = pool->ports[index], suspect = NOBODY;
	const char *id = plan->trials.ports[port].far_end.id;

	for (size_t step = 1; step < 2 * pool->count; step++) {
		size_t at = step % 2 ? index + (step + 1) / 2 : index - step / 2;
		size_t other = at < pool->count ? pool->ports[at] : NOBODY;

		if (other == NOBODY || !is_free(plan, other) ||
		    !text_equal(id, plan->trials.ports[other].far_end.id) ||
		    times_met(plan, port, other))
			continue;
		if (plan->standings[other].good)
			return other;
		if (suspect == NOBODY && id[0] && plan->standings[other].suspect)
			suspect = other;
	}
	return suspect;
}

static void pair_with_neighbours(struct probe_plan *plan, const struct pool *pool)
{
	for (size_t i = 0; i < pool->count; i++) {
		if (!is_free(plan, pool->ports[i]) || !needs_neighbour(plan, pool->ports[i]))
			continue;

		size_t partner = find_neighbour(plan, pool, i);

		if (partner != NOBODY)
			add_pair(plan, pool->ports[i], partner);
	}
}

static void pair_for_retry(struct probe_plan *plan, const struct pool *pool)
{
	pair_with_neighbours(plan, pool);
	for (size_t i = 0; i < pool->count; i++)
		if (plan->standings[pool->ports[i]].doubted_pair)
			add_pair(plan, pool->ports[i], plan->outcomes[pool->ports[i]].partner);
	for (size_t i = 0; i < pool->count; i++) {
		if (!plan->standings[pool->ports[i]].suspect || !is_free(plan, pool->ports[i]))
			continue;

		size_t partner = find_good(plan, pool, i);

		if (partner == NOBODY)
			partner = find_suspect(plan, pool, i);
		if (partner != NOBODY)
			add_pair(plan, pool->ports[i], partner);
	}
}

int probe_plan_next(struct probe_plan *plan, const struct probe_pair **pairs, size_t *count)
{
	struct trials *trials = &plan->trials;

	plan->pair_count = 0;
	for (size_t port = 0; port < trials->port_count; port++)
		plan->partners[port] = NOBODY;
	/* A round of the survey is empty if its ports have been skipped since. */
	while (!plan->pair_count && trials->rounds < plan->survey_rounds) {
		for (size_t i = 0; i < trials->pool_count; i++)
			pair_for_survey(plan, &trials->pools[i]);
		trials->rounds++;
	}
	if (!plan->pair_count && trials->rounds < plan->survey_rounds + RETRY_ROUNDS) {
		if (!probe_plan_outcomes(plan))
			return -1;
		for (size_t i = 0; i < trials->pool_count; i++)
			pair_for_retry(plan, &trials->pools[i]);
		trials->rounds += plan->pair_count > 0;
	}
	*pairs = plan->pairs;
	*count = plan->pair_count;
	return 0;
}

static enum trial_result result_of(const struct probe_plan *plan, const struct probe_path *path)
{
	const struct probe_port *ports = plan->trials.ports;

	if (path->end == PATH_NOT_TESTED)
		return TRIAL_NOT_TESTED;
	if (path->end == PATH_MEASURED &&
	    (path->loss <= ports[path->from].max_loss || path->loss <= ports[path->to].max_loss))
		return TRIAL_PASSED;
	return path->loss >= 0 && path->loss < 1 ? TRIAL_LOSSY : TRIAL_SILENT;
}

int probe_plan_record(struct probe_plan *plan, const struct probe_path *path)
{
	struct trials *trials = &plan->trials;
	struct probe_path *kept = ARRAY_PUSH(trials->paths, trials->path_count);

	assert(plan->partners[path->from] == path->to);
	if (!kept)
		return -1;
	*kept = *path;
	kept->round = trials->rounds - 1;

	struct trial *trial = &trials->of[path->from][kept->round];
	enum trial_result result = result_of(plan, path);

	if (trial->result == TRIAL_NONE)
		trial->loss = trial->gbps = UNKNOWN;
	if (result > trial->result) {
		trial->result = result;
		trial->path = trials->path_count - 1;
	}
	if (path->loss > trial->loss)
		trial->loss = path->loss;
	if (path->gbps >= 0 && (trial->gbps < 0 || path->gbps < trial->gbps))
		trial->gbps = path->gbps;
	trial->partner = path->to;
	trials->of[path->to][kept->round] = *trial;
	trials->of[path->to][kept->round].partner = path->from;
	return 0;
}

void probe_plan_skip(struct probe_plan *plan, size_t port, const char *reason)
{
	TEXT_SET(plan->trials.ports[port].skipped, reason);
}

const struct probe_outcome *probe_plan_outcomes(struct probe_plan *plan)
{
	return probe_blame(&plan->trials, plan->outcomes, plan->standings) < 0 ? NULL
									       : plan->outcomes;
}

const struct probe_port *probe_plan_ports(const struct probe_plan *plan, size_t *count)
{
	*count = plan->trials.port_count;
	return plan->trials.ports;
}

const struct probe_path *probe_plan_paths(const struct probe_plan *plan, size_t *count)
{
	*count = plan->trials.path_count;
	return plan->trials.paths;
}

size_t probe_plan_rounds(const struct probe_plan *plan)
{
	return plan->trials.rounds;
}
