#include "probe/node.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

/* The two ends of pair i are calls[i] and calls[pairs + i]. */
struct round {
	struct probe_call calls[PROBE_MOST_PORTS];
	char problems[PROBE_MOST_PORTS / 2][PROBE_REASON_SIZE]; /* the first of each pair */
	size_t pairs;
};

static void note_problems(struct round *round)
{
	for (size_t i = 0; i < 2 * round->pairs; i++)
		if (!round->problems[i % round->pairs][0])
			TEXT_SET(round->problems[i % round->pairs], round->calls[i].problem);
}

static void add_end(struct probe_call *call, const struct probe_session *session, size_t from,
		    size_t to)
{
	*call = (struct probe_call){from, *probe_session_endpoint(session, to), .path = {from, to}};
}

/* One direction at a time, since a card's PCIe link may not carry the full rate in both. */
static void play(struct round *round, struct probe_session *session, const atomic_bool *stopping)
{
	probe_session_connect(session, round->calls, 2 * round->pairs, stopping);
	note_problems(round);
	probe_session_run(session, round->calls, round->pairs, stopping);
	probe_session_run(session, round->calls + round->pairs, round->pairs, stopping);
	note_problems(round);
	probe_session_check(session, round->calls, 2 * round->pairs, stopping);
	note_problems(round);
}

static int record(struct round *round, const struct probe_setup *setup, struct probe_plan *plan)
{
	for (size_t i = 0; i < round->pairs; i++)
		for (size_t end = i; end < 2 * round->pairs; end += round->pairs) {
			struct probe_call *call = &round->calls[end];
			const struct probe_port *partner = &setup->ports[call->path.to];
			char reason[PROBE_REASON_SIZE];

			TEXT_SET(reason, round->problems[i]);
			if (partner->skipped[0] || setup->ports[call->port].skipped[0])
				TEXT_SET(reason, "its partner dropped out");
			if (reason[0])
				probe_path_discard(&call->path, reason);
			if (probe_plan_record(plan, &call->path) < 0)
				return -1;
		}
	for (size_t port = 0; port < setup->count; port++)
		if (setup->ports[port].skipped[0])
			probe_plan_skip(plan, port, setup->ports[port].skipped);
	return 0;
}

static bool is_stopped(const struct probe_run *run)
{
	return run->stopping && atomic_load(run->stopping);
}

/* Returns 1 if there may be another round, and -1 without memory. */
static int next_round(struct probe_run *run, struct probe_session *session, struct probe_plan *plan)
{
	const struct probe_pair *pairs;
	struct round round = {0};

	if (probe_plan_next(plan, &pairs, &round.pairs) < 0)
		return -1;
	if (!round.pairs)
		return 0;
	for (size_t i = 0; i < round.pairs; i++) {
		add_end(&round.calls[i], session, pairs[i].a, pairs[i].b);
		add_end(&round.calls[round.pairs + i], session, pairs[i].b, pairs[i].a);
		if (probe_setup_share_cable(run->setup, pairs[i].a, pairs[i].b))
			TEXT_SET(round.problems[i],
				 "the two are functions of one port, so their traffic stays in "
				 "the card");
	}
	play(&round, session, run->stopping);
	run->timed_out = probe_session_expired(session);
	return record(&round, run->setup, plan) < 0 ? -1 : !run->timed_out && !is_stopped(run);
}

struct probe_plan *probe_node(struct probe_run *run, struct error *err)
{
	struct probe_setup *setup = run->setup;
	struct probe_session *session =
		probe_session_open(setup, run->root, run->timeout, run->stopping);
	struct probe_plan *plan = session ? probe_plan_create(setup->ports, setup->count,
							      PROBE_NODE, setup->cross_rail)
					  : NULL;
	int rc = plan ? 1 : -1;

	run->timed_out = false;
	while (rc > 0)
		rc = next_round(run, session, plan);
	probe_session_close(session);
	if (rc == 0 && !is_stopped(run))
		return plan;
	probe_plan_destroy(plan);
	if (rc < 0) {
		error_no_memory(err);
	} else {
		error_set(err, "the probe was stopped");
		errno = ECANCELED;
	}
	return NULL;
}
