/* What keeps a good node out, and what counts as a bounce. */
#include "tests/unit/fake_cluster.h"

#define FLAP "link_flap mlx5_2:1"

static struct node *one_node(struct cluster *cluster)
{
	reset(cluster, 1);
	return cluster->nodes;
}

static void a_reboot_comes_before_the_return(void **state)
{
	struct node *node = one_node(*state);

	pass_as(node, VERDICT_UNFIT);
	node->node_state.rebooting = true;
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	node->node_state.rebooting = false;
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_put_back");
}

static void a_node_that_powers_up_is_not_written_to(void **state)
{
	struct node *node = one_node(*state);

	node->node_state.powering_up = true;
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "");
	node->node_state.powering_up = false;
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_taken_out");
	node->node_state.powering_up = true;
	assert_string_equal(pass_with(node, FLAP, false), "");
}

static void lose_journal(struct node *node)
{
	now += HOUR;
	node->memory = (struct enforce_memory){0};
	node->facts.journal_lost = now;
}

static void what_a_lost_journal_keeps_out(void **state)
{
	static const struct {
		const char *reason, *boot;
		int64_t uptime;
		bool stays_out;
	} cases[] = {
		{"ripstop: gpu_xid a (Xid 79) (boot 11) (broken)", "11", DAY, true},
		{"ripstop: gpu_xid a (Xid 79) (boot 11) (broken)", "11", MINUTE, true},
		{"ripstop: gpu_xid a (Xid 79) (boot 11) (broken)", "22", DAY, false},
		{"ripstop: maintenance: cables; gpu_xid a (boot 11)", "11", DAY, true},
		{"ripstop: maintenance: cables", "11", DAY, false},
		/* As the first release wrote them. */
		{"ripstop: gpu_xid a", "11", DAY, true},
		{"ripstop: gpu_xid a", "22", MINUTE, false},
		{"ripstop: kernel_error a", "22", UNKNOWN, true},
		{"ripstop: counter_rate a", "22", MINUTE, true},
		{"ripstop: reported a", "22", MINUTE, true},
		{"ripstop: link_flap a", "11", DAY, true},
		{"ripstop: link_flap a", "22", MINUTE, true},
		{"ripstop: link_flap a", "22", 30 * MINUTE, false},
		{"ripstop: rate_low a (bouncing)", "22", MINUTE, true},
		{"ripstop: rate_low a", "11", DAY, false},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct node *node = one_node(*state);

		node->node_state = (struct node_state){HELD_BY_US, {.counted = true, .since = now}};
		TEXT_SET(node->node_state.mark.reason, cases[i].reason);
		TEXT_SET(node->facts.boot, cases[i].boot);
		node->facts.uptime = cases[i].uptime;
		lose_journal(node);
		pass_as(node, VERDICT_FIT);
		pass_as(node, VERDICT_FIT);
		if (is_out(node) != cases[i].stays_out)
			fail_msg("case %zu: %s", i, cases[i].reason);
		node->clear = CLEAR_HOLD | CLEAR_LATCH;
		pass_as(node, VERDICT_FIT);
		assert_false(is_out(node));
	}
}

/* The node is drained for a latched fault, and the agent restarts without that finding. */
static void a_restart_holds_the_node_only_if_the_finding_may_not_have_been_stored(void **state)
{
	enum { STORED, MEMORY_LOST, GATE_SAW_UNSTORED, GATE_SAW_IT_STORED_LATER, CASES };

	for (int i = 0; i < CASES; i++) {
		struct node *node = one_node(*state);
		struct enforce_memory before;

		node->facts.agent_started = 1;
		pass_as(node, VERDICT_FIT);
		before = node->memory;
		node->facts.unstored = i >= GATE_SAW_UNSTORED;
		pass_with(node, "reported a", false);
		node->facts.unstored = false;
		if (i == GATE_SAW_IT_STORED_LATER)
			pass_with(node, "reported a", false);
		if (i == MEMORY_LOST)
			node->memory = before;
		node->facts.agent_started = 2;
		pass_as(node, VERDICT_FIT);
		assert_int_equal(is_out(node), i == MEMORY_LOST || i == GATE_SAW_UNSTORED);
	}
}

static void a_hold_outlasts_other_faults_and_ends_at_a_later_reboot(void **state)
{
	struct node *node = one_node(*state);

	pass_with(node, "gpu_xid a", true);
	lose_journal(node);
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_adopted node_held");
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	assert_string_equal(node->node_state.mark.reason, "ripstop: gpu_xid a (broken)");
	node->facts.uptime = MINUTE;
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_hold_ended node_put_back");
}

static void a_fault_that_is_found_again_needs_no_hold(void **state)
{
	struct node *node = one_node(*state);

	pass_with(node, "reported nhc", false);
	lose_journal(node);
	assert_string_equal(pass_with(node, "reported nhc", false), "node_adopted");
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_put_back");
}

static void findings_can_be_lost_without_the_enforcers_memory(void **state)
{
	struct node *node = one_node(*state);

	pass_with(node, FLAP, false);
	node->facts.journal_lost = ++now;
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_held");
}

static void a_dry_run_owns_up_to_a_real_drain(void **state)
{
	struct cluster *cluster = *state;
	struct node *node = one_node(cluster);

	pass_as(node, VERDICT_UNFIT);
	cluster->policy.dry_run = true;
	assert_string_equal(pass_as(node, VERDICT_FIT), "node_left_out");
	assert_string_equal(pass_as(node, VERDICT_FIT), "");
	assert_true(node->memory.out && is_out(node));
	node->node_state.holder = HELD_BY_NONE;
	assert_string_equal(pass_as(node, VERDICT_UNFIT), "node_found_back node_taken_out");
	assert_int_equal(node->writes, 1);
}

static void a_switch_makes_no_node_bounce(void **state)
{
	struct cluster *cluster = *state;

	reset(cluster, 20);
	for (int outage = 0; outage < 5; outage++, now += 10 * MINUTE) {
		for (size_t i = 0; i < 4; i++)
			set_verdict(&cluster->nodes[i], VERDICT_UNFIT);
		run_for(cluster, 10 * SECOND);
		for (size_t i = 0; i < 4; i++)
			assert_string_equal(pass_as(&cluster->nodes[i], VERDICT_FIT),
					    "node_put_back");
	}
}

static void a_file_server_makes_no_node_bounce(void **state)
{
	struct cluster *cluster = *state;

	reset(cluster, 20);
	for (int outage = 0; outage < 5; outage++, now += 10 * MINUTE) {
		for (size_t i = 0; i < 4; i++) {
			set_verdict(&cluster->nodes[i], VERDICT_UNFIT);
			TEXT_SET(cluster->nodes[i].facts.cause, "mount_unresponsive /scratch");
		}
		run_for(cluster, 10 * SECOND);
		for (size_t i = 0; i < 4; i++)
			assert_string_equal(pass_as(&cluster->nodes[i], VERDICT_FIT),
					    "node_put_back");
	}
}

static void a_cleared_outage_is_no_bounce(void **state)
{
	struct node *node = one_node(*state);

	for (int outage = 0; outage < 6; outage++) {
		assert_string_equal(pass_with(node, FLAP, false), "node_taken_out");
		/* The operator comes before the node's return, or after it. */
		node->clear = outage % 2 ? CLEAR_BOUNCE : 0;
		pass_as(node, VERDICT_FIT);
		node->clear = CLEAR_BOUNCE;
		pass_as(node, VERDICT_FIT);
	}
}

static void clear_knows_a_port_by_each_of_its_names(void **state)
{
	static const char *const right[] = {"mlx5_2:1", "mlx5_2", "0000:4d:00.0", NULL};
	static const char *const wrong[] = {"mlx5_2:2", "mlx5_", "mlx5_20", "0000", ""};

	for (size_t i = 0; i < COUNT(right); i++)
		assert_true(cause_matches(FLAP " (1 more)", "mlx5_2 0000:4d:00.0", "link_flap",
					  right[i]));
	for (size_t i = 0; i < COUNT(wrong); i++)
		assert_false(cause_matches(FLAP, "mlx5_2 0000:4d:00.0", "link_flap", wrong[i]));
	assert_true(cause_matches(FLAP, "", "link_flap", "mlx5_2"));
	assert_false(cause_matches(FLAP, "", "link", NULL));
	assert_false(cause_matches("gpu_xid 0000:4c:00.0", "", "gpu_xid", "0000"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reboot_comes_before_the_return),
		cmocka_unit_test(a_node_that_powers_up_is_not_written_to),
		cmocka_unit_test(what_a_lost_journal_keeps_out),
		cmocka_unit_test(
			a_restart_holds_the_node_only_if_the_finding_may_not_have_been_stored),
		cmocka_unit_test(a_hold_outlasts_other_faults_and_ends_at_a_later_reboot),
		cmocka_unit_test(a_fault_that_is_found_again_needs_no_hold),
		cmocka_unit_test(findings_can_be_lost_without_the_enforcers_memory),
		cmocka_unit_test(a_dry_run_owns_up_to_a_real_drain),
		cmocka_unit_test(a_switch_makes_no_node_bounce),
		cmocka_unit_test(a_file_server_makes_no_node_bounce),
		cmocka_unit_test(a_cleared_outage_is_no_bounce),
		cmocka_unit_test(clear_knows_a_port_by_each_of_its_names),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
