/* Broken nodes, maintenance and nodes that are down, as the breaker sees them. */
#include "source/kmsg/codes.h"
#include "source/rdma/codes.h"
#include "tests/unit/fake_cluster.h"

#define XID "gpu_xid 0000:4c:00.0"
#define SLOW "rate_low mlx5_0:1"

/* Twenty nodes, of which the first four fill the breaker and have settled. */
static struct node *fill(struct cluster *cluster)
{
	reset(cluster, 20);
	for (size_t i = 0; i < 4; i++, now += 2 * MINUTE)
		pass_with(&cluster->nodes[i], SLOW, false);
	run_for(cluster, MINUTE);
	return cluster->nodes;
}

static void a_broken_node_takes_the_last_place(void **state)
{
	struct node *nodes = fill(*state);

	assert_string_equal(pass_with(&nodes[4], SLOW, false), "breaker_tripped");
	assert_string_equal(pass_with(&nodes[4], XID, true), "node_taken_out breaker_reset");
	assert_string_equal(nodes[4].node_state.mark.reason, "ripstop: " XID " (broken)");
	run_for(*state, 10 * SECOND);
	assert_true(nodes[3].memory.blocked && !is_out(&nodes[3]));
	run_for(*state, 10 * MINUTE);
	assert_true(is_out(&nodes[0]) && is_out(&nodes[1]) && is_out(&nodes[2]) &&
		    is_out(&nodes[4]));
	assert_int_equal(nodes[3].writes, 2);

	for (size_t i = 5; i < 20; i++)
		pass_with(&nodes[i], XID, true);
	run_for(*state, MINUTE);
	for (size_t i = 0; i < 20; i++)
		assert_int_equal(is_out(&nodes[i]), i >= 4 && i < 8);
}

static void the_turn_passes_over_nodes_that_cannot_return(void **state)
{
	struct node *nodes = fill(*state);

	nodes[3].dead = true;
	nodes[2].node_state.rebooting = true;
	pass_with(&nodes[4], XID, true);
	run_for(*state, 2 * MINUTE);
	assert_int_equal(count_out(*state), 4);
	assert_false(is_out(&nodes[1]));
}

static void a_node_in_maintenance_gives_way_last(void **state)
{
	struct node *nodes = fill(*state);

	nodes[3].facts.in_maintenance = true;
	pass_with(&nodes[4], XID, true);
	run_for(*state, 2 * MINUTE);
	assert_true(is_out(&nodes[3]) && !is_out(&nodes[2]));
	assert_int_equal(count_out(*state), 4);
}

static void broken_nodes_may_have_a_limit_of_their_own(void **state)
{
	struct cluster *cluster = *state;
	struct node *nodes = fill(cluster);

	cluster->policy.limits = (struct breaker_limits){20, 15, true};
	for (size_t i = 4; i < 10; i++)
		pass_with(&nodes[i], XID, true);
	run_for(cluster, 3 * MINUTE);
	for (size_t i = 0; i < 20; i++)
		assert_int_equal(is_out(&nodes[i]), i < 7);

	/* A node that breaks while out stays out. One that is partly repaired needs room. */
	assert_string_equal(pass_with(&nodes[0], XID, true), "node_reworded");
	assert_string_equal(pass_with(&nodes[0], XID, true), "");
	nodes[4].facts.in_boot_grace = true;
	assert_string_equal(pass_with(&nodes[4], SLOW, false), "node_reworded");
	nodes[4].facts.in_boot_grace = false;
	assert_string_equal(pass_with(&nodes[4], SLOW, false), "node_stepped_back breaker_tripped");
	run_for(cluster, MINUTE);
	assert_string_equal(nodes[0].node_state.mark.reason, "ripstop: " XID " (broken)");
	assert_int_equal(count_out(cluster), 7);
}

static void after_a_lowering_a_broken_node_still_takes_one_place(void **state)
{
	struct cluster *cluster = *state;
	struct node *nodes = fill(cluster);

	cluster->policy.limits.max_out = 0;
	run_for(cluster, 5 * MINUTE);
	assert_int_equal(count_out(cluster), 4);
	pass_with(&nodes[4], XID, true);
	run_for(cluster, 5 * MINUTE);
	assert_int_equal(count_out(cluster), 4);
	assert_true(is_out(&nodes[4]));
}

static void a_node_that_is_down_has_no_place(void **state)
{
	struct node *nodes = fill(*state);

	nodes[0].node_state.down = true;
	assert_string_equal(pass_with(&nodes[4], SLOW, false), "node_taken_out");
	run_for(*state, 5 * MINUTE);
	assert_int_equal(count_out(*state), 5);
	nodes[0].node_state.down = false;
	run_for(*state, MINUTE);
	assert_int_equal(count_out(*state), 4);
}

static size_t count_broken(const struct cluster *cluster, bool only_out)
{
	size_t count = 0;

	for (size_t i = 0; i < cluster->count; i++)
		count +=
			cluster->nodes[i].facts.broken && (!only_out || is_out(&cluster->nodes[i]));
	return count;
}

static void any_mix_of_faults_ends_at_the_limits(void **state)
{
	struct cluster *cluster = *state;

	for (uint64_t seed = 1; seed <= 16; seed++) {
		bool separate = seed % 2;
		size_t broken, broken_out;

		reset(cluster, 15);
		cluster->seed = seed;
		cluster->tick = seed % 3 ? 1 : SECOND;
		cluster->policy.limits = (struct breaker_limits){20, 0, separate};
		cluster->policy.bounce_count = 0;
		for (int wave = 0; wave < 3; wave++) {
			for (size_t i = 0; i < cluster->count; i++) {
				set_verdict(&cluster->nodes[i], VERDICT_UNFIT);
				cluster->nodes[i].facts.broken =
					next_random(&cluster->seed) % 6 == 0;
			}
			cluster->racing = cluster->flaky = true;
			round_of_passes(cluster);
			cluster->racing = cluster->flaky = false;
			for (int round = 0; round < 8; round++, now += 20 * SECOND)
				round_of_passes(cluster);
			broken = count_broken(cluster, false);
			broken_out = broken < 3u - separate ? broken : 3u - separate;
			assert_int_equal(count_out(cluster), separate ? 3 + broken_out : 3);
			assert_true(count_broken(cluster, true) >= broken_out);
		}
	}
}

static void settled_nodes_count_less_the_safer_their_place(void **state)
{
	struct node *nodes = fill(*state);

	for (size_t i = 0; i < 4; i++)
		nodes[i].counts = 0;
	run_for(*state, 10 * MINUTE);
	assert_true(nodes[0].counts > 0 && nodes[0].counts * 3 < nodes[3].counts);
}

static void start_maintenance(struct node *node, bool on)
{
	node->facts.in_maintenance = node->facts.maintenance_drains = on;
	TEXT_SET(node->facts.maintenance_reason, "rack 7; row 2 : (broken)");
}

static void only_a_maintenance_that_drains_is_not_counted(void **state)
{
	struct node *nodes = fill(*state);

	start_maintenance(&nodes[4], true);
	assert_string_equal(pass_as(&nodes[4], VERDICT_FIT), "node_taken_out");
	assert_string_equal(nodes[4].node_state.mark.reason,
			    "ripstop: maintenance: rack 7, row 2 - _broken_");
	nodes[5].facts.in_maintenance = true;
	assert_string_equal(pass_with(&nodes[5], SLOW, false), "breaker_tripped");
	start_maintenance(&nodes[0], true);
	run_for(*state, MINUTE);
	assert_int_equal(count_out(*state), 6);

	start_maintenance(&nodes[0], false);
	start_maintenance(&nodes[4], false);
	assert_string_equal(pass_with(&nodes[0], SLOW, false), "node_stepped_back breaker_tripped");
	assert_string_equal(pass_as(&nodes[4], VERDICT_FIT), "node_put_back");
}

static void a_maintenance_needs_no_verdict_and_says_when_jobs_have_left(void **state)
{
	struct node *node = fill(*state) + 4;

	node->facts.has_spec = false;
	start_maintenance(node, true);
	assert_string_equal(pass_as(node, VERDICT_UNKNOWN), "node_taken_out");
	assert_int_equal(node->empty, UNKNOWN);
	node->node_state.busy = true;
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	assert_int_equal(node->empty, false);
	node->node_state.busy = false;
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_empty");
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	assert_int_equal(node->empty, true);
	start_maintenance(node, false);
	assert_string_equal(pass_as(node, VERDICT_UNKNOWN), "");
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_put_back");
}

static void a_bouncing_node_counts_again_after_its_maintenance(void **state)
{
	struct cluster *cluster = *state;
	struct node *node = cluster->nodes;

	reset(cluster, 1);
	cluster->policy.bounce_count = 1;
	pass_with(node, SLOW, false);
	start_maintenance(node, true);
	pass_as(node, VERDICT_FIT);
	assert_false(node->node_state.mark.counted);
	start_maintenance(node, false);
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_reworded");
	assert_string_equal(node->node_state.mark.reason, "ripstop: " SLOW " (bouncing)");
}

static void a_check_that_cannot_pass_keeps_no_more_than_the_limit_out(void **state)
{
	struct cluster *cluster = *state;
	struct node *nodes = cluster->nodes;

	reset(cluster, 20);
	cluster->policy.has_return_check = true;
	for (size_t i = 0; i < 20; i++) {
		nodes[i].facts.in_boot_grace = i % 2;
		start_maintenance(&nodes[i], i % 2 == 0);
		pass_with(&nodes[i], i == 19 ? XID : SLOW, i == 19);
		start_maintenance(&nodes[i], false);
		pass_as(&nodes[i], VERDICT_FIT);
	}
	assert_int_equal(count_out(cluster), 20);
	for (size_t i = 0; i < 20; i++)
		nodes[i].facts.check_failed = true;
	run_for(cluster, 3 * MINUTE);
	assert_int_equal(count_out(cluster), 4);
	assert_true(nodes[0].wants_check);
	assert_string_equal(nodes[0].node_state.mark.reason, "ripstop: return_check_failed");
	assert_string_equal(nodes[1].node_state.mark.reason, "ripstop: " SLOW);
	assert_string_equal(nodes[19].node_state.mark.reason, "ripstop: " XID " (broken)");
}

static void the_reason_names_the_fault_that_would_be_forgotten(void **state)
{
	struct finding list[] = {
		{&code_rate_low, SEVERITY_CRITICAL, "mlx5_0:1"},
		{&code_gpu_missing, SEVERITY_CRITICAL, "0000:4c:00.0", .broken = true},
		{&code_gpu_xid, SEVERITY_CRITICAL, "0000:4c:00.0", .broken = true, .xid = 79},
		{&code_mtu_mismatch, SEVERITY_WARNING, "mlx5_1:1"},
	};
	struct judgement judgement = {VERDICT_UNFIT, .findings = {list, COUNT(list)},
				      .has_spec = true};
	struct snapshot snapshot = {.boot_id = "3f2a9c1e-0000"};
	struct node *node = fill(*state) + 4;

	node->facts = enforce_facts_of(&judgement, &snapshot);
	pass(node);
	assert_string_equal(node->node_state.mark.reason,
			    "ripstop: " XID " (Xid 79) (2 more) (boot 3f2a9c1e) (broken)");

	/* The spec has made warnings of the broken GPU's findings. */
	list[1].severity = list[2].severity = SEVERITY_WARNING;
	assert_false(enforce_facts_of(&judgement, &snapshot).broken);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_broken_node_takes_the_last_place),
		cmocka_unit_test(the_turn_passes_over_nodes_that_cannot_return),
		cmocka_unit_test(a_node_in_maintenance_gives_way_last),
		cmocka_unit_test(broken_nodes_may_have_a_limit_of_their_own),
		cmocka_unit_test(after_a_lowering_a_broken_node_still_takes_one_place),
		cmocka_unit_test(a_node_that_is_down_has_no_place),
		cmocka_unit_test(any_mix_of_faults_ends_at_the_limits),
		cmocka_unit_test(settled_nodes_count_less_the_safer_their_place),
		cmocka_unit_test(only_a_maintenance_that_drains_is_not_counted),
		cmocka_unit_test(a_maintenance_needs_no_verdict_and_says_when_jobs_have_left),
		cmocka_unit_test(a_bouncing_node_counts_again_after_its_maintenance),
		cmocka_unit_test(a_check_that_cannot_pass_keeps_no_more_than_the_limit_out),
		cmocka_unit_test(the_reason_names_the_fault_that_would_be_forgotten),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
