/* The rule and the breaker, for nodes that are unfit and not broken. */
#include "tests/unit/fake_cluster.h"

static void allowance(void **state)
{
	assert_int_equal(breaker_allowed(0, 20), 2);
	assert_int_equal(breaker_allowed(14, 20), 2);
	assert_int_equal(breaker_allowed(15, 20), 3);
	assert_int_equal(breaker_allowed(54, 20), 10);
	assert_int_equal(breaker_allowed(1000, 0.7), 7);
	assert_int_equal(breaker_allowed(50, 0), 2);
	assert_int_equal(breaker_allowed(50, 100), 50);
	assert_int_equal(breaker_pause(3000), 5 * MINUTE);
}

static void order_is_by_time_then_name(void **state)
{
	const struct breaker_limits limits = {.max_out = 20};
	struct census census = {.nodes = 5};

	census_add(&census, "c", &(struct mark){.since = 7}, NULL);
	census_add(&census, "z", &(struct mark){.since = 5}, NULL);
	census_add(&census, "b", &(struct mark){.since = 7}, NULL);
	assert_int_equal(breaker_place(&census, &limits, "z").behind, 2);
	assert_int_equal(breaker_place(&census, &limits, "b").behind, 1);
	assert_int_equal(breaker_place(&census, &limits, "c").behind, 0);
	assert_int_equal(census_next_time(&census, 2), 8);
	assert_int_equal(census_next_time(&census, 9), 9);
	census_free(&census);
}

static void a_stampede_leaves_exactly_the_allowed_out(void **state)
{
	struct cluster *cluster = *state;
	size_t overshoots = 0;

	for (uint64_t seed = 1; seed <= 120; seed++) {
		size_t allowed, writes = 0;

		reset(cluster, 3 + seed % (MAX_NODES - 3));
		cluster->seed = seed;
		cluster->racing = true;
		cluster->flaky = seed % 2;
		cluster->tick = seed % 3 ? 1 : SECOND;
		cluster->policy.limits.max_out = (double)(seed % 5 * 10);
		allowed = breaker_allowed(cluster->count, cluster->policy.limits.max_out);
		for (size_t i = 0; i < cluster->count; i++)
			set_verdict(&cluster->nodes[i], VERDICT_UNFIT);
		round_of_passes(cluster);
		cluster->racing = cluster->flaky = false;
		round_of_passes(cluster);
		round_of_passes(cluster);
		assert_int_equal(count_out(cluster), allowed);
		for (size_t i = 0; i < cluster->count; i++) {
			assert_true(cluster->nodes[i].memory.out !=
				    cluster->nodes[i].memory.blocked);
			writes += cluster->nodes[i].writes;
			set_verdict(&cluster->nodes[i], VERDICT_FIT);
		}
		overshoots += writes > allowed;
		round_of_passes(cluster);
		assert_int_equal(count_out(cluster), 0);
	}
	assert_true(overshoots > 20);
}

static void shuffle_facts(struct node *node, uint64_t *seed)
{
	set_verdict(node, (enum verdict)(next_random(seed) % 4));
	node->facts.hold_down_done &= next_random(seed) % 3 > 0;
	node->facts.has_spec = next_random(seed) % 8 > 0;
	node->facts.in_maintenance = next_random(seed) % 6 == 0;
	node->facts.in_boot_grace = next_random(seed) % 6 == 0;
	node->facts.checked = next_random(seed) % 2;
	node->clear = next_random(seed) % 10 ? 0 : CLEAR_LATCH;
	if (next_random(seed) % 10 == 0)
		node->node_state = (struct node_state){
			.holder = next_random(seed) % 2 ? HELD_BY_OTHER : HELD_BY_NONE};
}

static void any_history_obeys_the_rule(void **state)
{
	struct cluster *cluster = *state;
	struct node *node = &cluster->nodes[0];
	uint64_t seed = 1;

	reset(cluster, 1);
	cluster->policy.has_return_check = true;
	for (int i = 0; i < 10000; i++, now += 10 * MINUTE) {
		const struct enforce_facts *facts = &node->facts;
		enum holder before, expected;
		bool latched;

		shuffle_facts(node, &seed);
		expected = before = node->node_state.holder;
		latched = node->memory.latched && !node->clear;
		if (before == HELD_BY_NONE && facts->has_spec && facts->verdict == VERDICT_UNFIT)
			expected = HELD_BY_US;
		if (before == HELD_BY_US && facts->has_spec && facts->hold_down_done &&
		    facts->checked && !facts->in_maintenance && !latched)
			expected = HELD_BY_NONE;
		assert_int_equal(pass(node), 0);
		assert_int_equal(node->node_state.holder, expected);
		if (expected != before)
			assert_contains(node->events,
					before == HELD_BY_US ? "node_put_back" : "node_taken_out");
		node->writes = 0;
		pass(node);
		assert_int_equal(node->writes, 0);
		assert_string_equal(node->events, "");
	}
}

static void the_third_outage_latches(void **state)
{
	struct node *node = &((struct cluster *)*state)->nodes[0];

	reset(*state, 1);
	for (int i = 0; i < 6; i++, now += 4 * HOUR) {
		assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out");
		assert_string_equal(pass_as(node, VERDICT_FIT), "node_put_back");
	}
	pass_as(node, VERDICT_UNFIT);
	pass_as(node, VERDICT_FIT);
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out node_latched");
	assert_string_equal(node->node_state.mark.reason, "ripstop: link_down mlx5_0:1 (bouncing)");
	now += 30 * DAY;
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	node->clear = CLEAR_LATCH;
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_unlatched node_put_back");
}

static void boots_and_maintenance_are_no_bounces(void **state)
{
	struct node *node = &((struct cluster *)*state)->nodes[0];

	reset(*state, 1);
	for (int i = 0; i < 8; i++) {
		node->facts.in_boot_grace = i % 2;
		node->facts.in_maintenance = !node->facts.in_boot_grace;
		assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out");
		node->facts.in_boot_grace = node->facts.in_maintenance = false;
		assert_string_equal(pass_as(node, VERDICT_FIT), "node_put_back");
	}
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out");
}

static void the_breaker_waits_for_boot_grace(void **state)
{
	struct cluster *cluster = *state;

	reset(cluster, 20);
	for (size_t i = 0; i < 20; i++) {
		cluster->nodes[i].facts.in_boot_grace = true;
		pass_as(&cluster->nodes[i], VERDICT_UNFIT);
	}
	assert_int_equal(count_out(cluster), 20);
	assert_string_equal(cluster->nodes[0].node_state.mark.reason,
			    "ripstop: link_down mlx5_0:1 (booting)");
	for (size_t i = 0; i < 20; i++)
		cluster->nodes[i].facts.in_boot_grace = false;
	round_of_passes(cluster);
	assert_int_equal(count_out(cluster), 4);
	assert_string_equal(cluster->nodes[19].events, "node_stepped_back breaker_tripped");
}

static void a_settled_node_stays_out_when_the_limit_falls(void **state)
{
	struct cluster *cluster = *state;

	reset(cluster, 20);
	for (size_t i = 0; i < 4; i++)
		pass_as(&cluster->nodes[i], VERDICT_UNFIT);
	now += SETTLE_TIME;
	round_of_passes(cluster);
	cluster->policy.limits.max_out = 0;
	cluster->nodes[3].memory = (struct enforce_memory){0};
	round_of_passes(cluster);
	assert_string_equal(cluster->nodes[3].events, "node_adopted");
	TEXT_SET(cluster->nodes[3].facts.cause, "rate_low mlx5_1:1");
	round_of_passes(cluster);
	assert_string_equal(cluster->nodes[3].events, "node_reworded");
	assert_int_equal(count_out(cluster), 4);
}

/* A good node is seldom read, so a remembered foreign drain would soon be out of date. */
static void anothers_hold_is_forgotten_with_the_fault(void **state)
{
	struct cluster *cluster = *state;
	struct node *node = &cluster->nodes[0];

	reset(cluster, 1);
	node->node_state.holder = HELD_BY_OTHER;
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_left_alone");
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "");
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	assert_false(node->memory.left_alone);
}

static void a_dry_run_gives_the_same_events_and_writes_nothing(void **state)
{
	struct cluster *cluster = *state;
	struct node *node = &cluster->nodes[0];

	reset(cluster, 1);
	cluster->policy.dry_run = cluster->policy.has_return_check = true;
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out");
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "");
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_put_back");
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out");
	assert_int_equal(node->writes, 0);
	cluster->policy.dry_run = false;
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out");
	assert_int_equal(node->writes, 1);
}

static void the_return_check_waits_for_jobs(void **state)
{
	struct cluster *cluster = *state;
	struct node *node = &cluster->nodes[0];

	reset(cluster, 1);
	cluster->policy.has_return_check = true;
	pass_as(node, VERDICT_UNFIT);
	node->node_state.busy = true;
	pass_as(node, VERDICT_FIT);
	assert_false(node->wants_check);
	node->node_state.busy = false;
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	assert_true(node->wants_check);
}

static void a_oneshot_check_does_not_end_what_only_an_agent_saw(void **state)
{
	struct node *node = &((struct cluster *)*state)->nodes[0];

	reset(*state, 1);
	node->facts.oneshot = true;
	node->node_state = (struct node_state){HELD_BY_US, {"ripstop: gpu_xid 0000:4c:00.0", true}};
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_adopted");
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	TEXT_SET(node->node_state.mark.reason, "ripstop: rate_low mlx5_0:1");
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_put_back");
}

static void newer_memory_is_refused(void **state)
{
	json_t *json = json_pack("{s:i}", "version", 2);
	struct error err;

	assert_int_equal(enforce_memory_from_json(&(struct enforce_memory){0}, json, &err), -1);
	assert_contains(err.text, "upgrade");
	json_decref(json);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(allowance),
		cmocka_unit_test(order_is_by_time_then_name),
		cmocka_unit_test(a_stampede_leaves_exactly_the_allowed_out),
		cmocka_unit_test(any_history_obeys_the_rule),
		cmocka_unit_test(the_third_outage_latches),
		cmocka_unit_test(boots_and_maintenance_are_no_bounces),
		cmocka_unit_test(the_breaker_waits_for_boot_grace),
		cmocka_unit_test(a_settled_node_stays_out_when_the_limit_falls),
		cmocka_unit_test(anothers_hold_is_forgotten_with_the_fault),
		cmocka_unit_test(a_dry_run_gives_the_same_events_and_writes_nothing),
		cmocka_unit_test(the_return_check_waits_for_jobs),
		cmocka_unit_test(a_oneshot_check_does_not_end_what_only_an_agent_saw),
		cmocka_unit_test(newer_memory_is_refused),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
