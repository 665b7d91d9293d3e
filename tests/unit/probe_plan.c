/* Probes of a modelled fabric: who is blamed, and in how many rounds. */
#include <stdlib.h>

#include "base/text.h"
#include "pairing/plan.h"
#include "tests/unit/unit.h"

struct fault {
	double loss, gbps;
	int network;	   /* there is no path between different ones */
	bool is_lost;	   /* its agent does not answer */
	double spine_loss; /* of the traffic between it and other switches */
};

struct fabric {
	struct probe_port *ports;
	struct fault *faults;
	size_t count;
	size_t blocked[2], blocked_tries;
	bool noisy;
	bool congested; /* half of all flows between switches get half their speed */
	uint64_t seed;
	struct probe_plan *plan;
	const struct probe_outcome *outcomes;
};

static int clean_up(void **state)
{
	struct fabric *fabric = *state;

	probe_plan_destroy(fabric->plan);
	free(fabric->ports);
	free(fabric->faults);
	*fabric = (struct fabric){.seed = fabric->seed};
	return 0;
}

/* Port N is on rail N % rails. Each rail has a switch for every 32 nodes. */
static struct fabric *build(void **state, size_t nodes, size_t rails)
{
	struct fabric *fabric = *state;

	clean_up(state);
	fabric->count = nodes * rails;
	fabric->ports = calloc(fabric->count, sizeof(*fabric->ports));
	fabric->faults = calloc(fabric->count, sizeof(*fabric->faults));
	for (size_t i = 0; i < fabric->count; i++) {
		fabric->ports[i] = (struct probe_port){.rate_gbps = 400, .max_loss = 0.01};
		TEXT_FORMAT(fabric->ports[i].rail, "mlx5_%zu:1", i % rails);
		TEXT_FORMAT(fabric->ports[i].far_end.id, "leaf%zu-%zu", i % rails, i / rails / 32);
		fabric->faults[i].gbps = 390;
	}
	return fabric;
}

static void measure(struct fabric *fabric, size_t from, size_t to, bool blocked)
{
	const struct fault *a = &fabric->faults[from], *b = &fabric->faults[to];
	/* A cap is on one direction only, as a queue of a switch's port is. */
	struct probe_path path = {.from = from, .to = to, .end = PATH_MEASURED, .gbps = b->gbps};

	path.loss = a->loss > b->loss ? a->loss : b->loss;
	if (!text_equal(fabric->ports[from].far_end.id, fabric->ports[to].far_end.id)) {
		path.loss += a->spine_loss + b->spine_loss;
		if (fabric->congested && next_random(&fabric->seed) % 100 < 50)
			path.gbps /= 2;
	}
	if (fabric->noisy) /* soft-RoCE gave from 67 to 160 Mb/s */
		path.gbps *= (double)(67 + next_random(&fabric->seed) % 94) / 390000;
	if (blocked || a->network != b->network)
		path = (struct probe_path){
			from,		to, .end = PATH_BROKEN, .unanswered = true, .loss = 1,
			.gbps = UNKNOWN};
	if (a->is_lost || b->is_lost)
		path = (struct probe_path){from, to, .loss = UNKNOWN, .gbps = UNKNOWN,
					   .reason = "lost"};
	assert_int_equal(probe_plan_record(fabric->plan, &path), 0);
}

static void run(struct fabric *fabric, enum probe_scope scope, int cross_rail)
{
	const struct probe_pair *pairs;
	size_t count;

	probe_plan_destroy(fabric->plan);
	fabric->plan = probe_plan_create(fabric->ports, fabric->count, scope, cross_rail);
	while (probe_plan_next(fabric->plan, &pairs, &count) == 0 && count) {
		for (const struct probe_pair *pair = pairs; pair < pairs + count; pair++) {
			bool blocked =
				fabric->blocked_tries &&
				(pair->a == fabric->blocked[0] || pair->b == fabric->blocked[0]) &&
				(pair->a == fabric->blocked[1] || pair->b == fabric->blocked[1]);

			if (scope == PROBE_FLEET)
				assert_string_equal(fabric->ports[pair->a].rail,
						    fabric->ports[pair->b].rail);
			fabric->blocked_tries -= blocked;
			measure(fabric, pair->a, pair->b, blocked);
			measure(fabric, pair->b, pair->a, blocked);
		}
	}
	fabric->outcomes = probe_plan_outcomes(fabric->plan);
}

/* A letter for each port: Failed, Slow, the same in lower case if unclear, and no path. */
static void expect(struct fabric *fabric, enum probe_scope scope, int cross_rail,
		   const char *letters)
{
	char seen[64] = "";

	run(fabric, scope, cross_rail);
	for (size_t i = 0; i < fabric->count; i++)
		seen[i] = "?.FSfsn"[fabric->outcomes[i].result];
	assert_string_equal(seen, letters);
}

static void healthy_ports_all_meet_once(void **state)
{
	for (size_t ports = 2; ports <= 8; ports++) {
		struct fabric *fabric = build(state, 1, ports);
		size_t paths;

		expect(fabric, PROBE_NODE, UNKNOWN, &"........"[8 - ports]);
		probe_plan_paths(fabric->plan, &paths);
		assert_int_equal(paths, ports * (ports - 1));
	}
}

static void a_bad_port_is_named_alone(void **state)
{
	for (size_t ports = 3; ports <= 12; ports++) {
		for (size_t bad = 0; bad < ports * 3; bad++) {
			struct fabric *fabric = build(state, 1, ports);
			const struct fault faults[] = {
				{0.15, 390}, {0, 390, .network = 1}, {0, 210}};
			char letters[16] = "";

			memset(letters, '.', ports);
			letters[bad / 3] = "FFS"[bad % 3];
			fabric->faults[bad / 3] = faults[bad % 3];
			expect(fabric, PROBE_NODE, true, letters);
		}
	}
}

static void two_bad_ports_of_four_are_named(void **state)
{
	struct fabric *fabric = build(state, 1, 4);

	fabric->faults[0].loss = fabric->faults[2].loss = 0.2;
	expect(fabric, PROBE_NODE, UNKNOWN, "F.F.");
	fabric->faults[2].loss = 0.4;
	expect(fabric, PROBE_NODE, UNKNOWN, "F.F.");
	assert_true(fabric->outcomes[0].loss < 0.3);
	fabric->faults[0] = fabric->faults[2] = (struct fault){0, 20};
	expect(fabric, PROBE_NODE, UNKNOWN, "S.S.");
}

static void a_pair_that_fails_blames_neither_end(void **state)
{
	struct fabric *fabric = build(state, 1, 4);

	fabric->blocked[1] = 2;
	fabric->blocked_tries = 9;
	expect(fabric, PROBE_NODE, UNKNOWN, "f.f.");
	assert_int_equal(fabric->outcomes[0].partner, 2);
	fabric->blocked_tries = 1;
	expect(fabric, PROBE_NODE, UNKNOWN, "....");

	fabric = build(state, 1, 2);
	fabric->faults[0].loss = 0.2;
	expect(fabric, PROBE_NODE, UNKNOWN, "ff");
}

static void a_network_of_its_own_is_no_failure(void **state)
{
	struct fabric *fabric = build(state, 1, 8);

	fabric->faults[6].network = fabric->faults[7].network = 1;
	expect(fabric, PROBE_NODE, UNKNOWN, "ffffffff");
	TEXT_SET(fabric->ports[6].fabric, "storage");
	TEXT_SET(fabric->ports[7].fabric, "storage");
	expect(fabric, PROBE_NODE, UNKNOWN, "........");
}

static void a_lone_port_on_another_network_is_not_condemned(void **state)
{
	struct fabric *fabric = build(state, 1, 9);

	fabric->faults[8].network = 1;
	expect(fabric, PROBE_NODE, UNKNOWN, "........f");
	expect(fabric, PROBE_NODE, true, "........F");
}

static void rails_without_a_path(void **state)
{
	struct fabric *fabric = build(state, 1, 4);

	for (int i = 0; i < 4; i++)
		fabric->faults[i].network = i;
	expect(fabric, PROBE_NODE, UNKNOWN, "nnnn");
	expect(fabric, PROBE_NODE, true, "ffff");
	expect(fabric, PROBE_NODE, false, "????");
	assert_string_equal(fabric->outcomes[0].reason, "it has no partner");
}

static void the_specs_bandwidth(void **state)
{
	struct fabric *fabric = build(state, 1, 4);

	fabric->faults[1].gbps = 330;
	expect(fabric, PROBE_NODE, UNKNOWN, "....");
	for (int i = 0; i < 4; i++)
		fabric->ports[i].min_gbps = 340;
	expect(fabric, PROBE_NODE, UNKNOWN, ".S..");
	for (int i = 0; i < 4; i++)
		fabric->faults[i].gbps = 200;
	expect(fabric, PROBE_NODE, UNKNOWN, "ssss");
}

static void noise_is_no_finding_and_hides_no_cap(void **state)
{
	struct fabric *fabric = build(state, 1, 4);

	fabric->noisy = true;
	for (int i = 0; i < 500; i++)
		expect(fabric, PROBE_NODE, UNKNOWN, "....");
	fabric->faults[3].gbps = 40;
	for (int i = 0; i < 100; i++) {
		run(fabric, PROBE_NODE, UNKNOWN);
		for (int port = 0; port < 4; port++)
			assert_int_equal(fabric->outcomes[port].result == PROBE_SLOW, port == 3);
	}
}

/* Of three ports, two meet only once, and that may be while the host is idle. */
static void one_fast_try_makes_no_port_slow(void **state)
{
	struct fabric *fabric = build(state, 1, 3);

	fabric->faults[0].gbps = 0.02;
	fabric->faults[1].gbps = fabric->faults[2].gbps = 0.1;
	expect(fabric, PROBE_NODE, UNKNOWN, "...");
	fabric->faults[0].gbps = 0.002;
	expect(fabric, PROBE_NODE, UNKNOWN, "S..");
}

static void a_lost_partner_is_nobodys_fault(void **state)
{
	struct fabric *fabric = build(state, 5, 1);

	fabric->faults[1].is_lost = true;
	TEXT_SET(fabric->ports[3].skipped, "a job uses it");
	expect(fabric, PROBE_FLEET, UNKNOWN, ".?.?.");
	assert_string_equal(fabric->outcomes[1].reason, "lost");
	assert_string_equal(fabric->outcomes[3].reason, "a job uses it");
}

static void four_rounds_name_one_percent_of_4096_nodes(void **state)
{
	for (size_t nodes = 4095; nodes <= 4096; nodes++) {
		struct fabric *fabric = build(state, nodes, 8);
		const struct fault faults[] = {{0.15, 390}, {1, 390}, {0, 200}};

		for (size_t i = 0; i < fabric->count; i++)
			if (next_random(&fabric->seed) % 100 == 0)
				fabric->faults[i] = faults[next_random(&fabric->seed) % 3];
		run(fabric, PROBE_FLEET, UNKNOWN);
		assert_in_range(probe_plan_rounds(fabric->plan), 2, 4);
		for (size_t i = 0; i < fabric->count; i++) {
			assert_int_equal(fabric->outcomes[i].result,
					 fabric->faults[i].loss > 0	? PROBE_FAILED
					 : fabric->faults[i].gbps < 390 ? PROBE_SLOW
									: PROBE_PASSED);
			assert_false(fabric->outcomes[i].shares_switch);
		}
	}
}

static void a_switch_is_named_when_its_ports_fail_together(void **state)
{
	for (size_t nodes = 32; nodes <= 128; nodes += 32) {
		struct fabric *fabric = build(state, nodes, 2);

		for (size_t i = 0; i < 64; i += 2)
			fabric->faults[i].loss = 0.3;
		run(fabric, PROBE_FLEET, UNKNOWN);
		for (size_t i = 0; i < fabric->count; i++) {
			assert_int_equal(fabric->outcomes[i].shares_switch, i < 64 && i % 2 == 0);
			assert_int_equal(fabric->outcomes[i].result == PROBE_PASSED,
					 !fabric->outcomes[i].shares_switch);
		}
	}
}

static void a_bad_link_between_switches_condemns_no_port(void **state)
{
	struct fabric *fabric = build(state, 128, 1);

	fabric->faults[5].spine_loss = 0.2;
	run(fabric, PROBE_FLEET, UNKNOWN);
	for (size_t i = 0; i < fabric->count; i++)
		assert_int_equal(fabric->outcomes[i].result,
				 i == 5 ? PROBE_FAILED_UNCLEAR : PROBE_PASSED);

	for (size_t i = 0; i < 32; i++)
		fabric->faults[i].spine_loss = 0.2;
	run(fabric, PROBE_FLEET, UNKNOWN);
	for (size_t i = 0; i < fabric->count; i++) {
		assert_int_equal(fabric->outcomes[i].result,
				 i < 32 ? PROBE_FAILED_UNCLEAR : PROBE_PASSED);
		assert_int_equal(fabric->outcomes[i].shares_switch, i < 32);
	}
}

static void flows_that_collide_make_no_port_slow(void **state)
{
	struct fabric *fabric = build(state, 1024, 2);

	fabric->congested = true;
	for (size_t i = 0; i < fabric->count; i++)
		fabric->ports[i].min_gbps = 340;
	run(fabric, PROBE_FLEET, UNKNOWN);
	for (size_t i = 0; i < fabric->count; i++)
		assert_int_equal(fabric->outcomes[i].result, PROBE_PASSED);
}

int main(void)
{
	struct fabric fabric = {.seed = 1};
#define TEST(name) cmocka_unit_test_prestate_setup_teardown(name, NULL, clean_up, &fabric)
	const struct CMUnitTest tests[] = {
		TEST(healthy_ports_all_meet_once),
		TEST(a_bad_port_is_named_alone),
		TEST(two_bad_ports_of_four_are_named),
		TEST(a_pair_that_fails_blames_neither_end),
		TEST(a_network_of_its_own_is_no_failure),
		TEST(a_lone_port_on_another_network_is_not_condemned),
		TEST(rails_without_a_path),
		TEST(the_specs_bandwidth),
		TEST(noise_is_no_finding_and_hides_no_cap),
		TEST(one_fast_try_makes_no_port_slow),
		TEST(a_lost_partner_is_nobodys_fault),
		TEST(four_rounds_name_one_percent_of_4096_nodes),
		TEST(a_switch_is_named_when_its_ports_fail_together),
		TEST(a_bad_link_between_switches_condemns_no_port),
		TEST(flows_that_collide_make_no_port_slow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
