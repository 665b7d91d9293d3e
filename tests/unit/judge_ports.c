#include "tests/unit/judge.h"

#define SEVEN_OF_EIGHT \
	"groups: {compute: {ports: ['mlx5_[0-7]'], count: 7, rate: 400, pcie: {width: 16}}}"

static void lose_state(struct port *port)
{
	port->state_id = port->phys_state_id = UNKNOWN;
	port->state[0] = port->phys_state[0] = '\0';
}

static void a_healthy_node_is_fit_with_and_without_its_spec(void **state)
{
	struct rig *rig = *state;

	assert_oneshot(rig, "");
	assert_true(rig->judgement.has_spec);
	rig_set_spec(rig, NULL);
	assert_oneshot(rig, "");
	assert_int_equal(rig->judgement.verdict, VERDICT_FIT);
	memset(rig->device_gone, true, sizeof rig->device_gone);
	assert_oneshot(rig, "");
	assert_contains(rig->judgement.reason, "no RDMA device");
}

static void a_finding_says_which_part_and_whom_it_hits(void **state)
{
	struct rig *rig = *state;

	rig->node.ports[3].rate_gbps = 200;
	rig->node.ports[3].far_end = (struct far_end){"leaf7", "0x1", "swp12"};
	TEXT_SET(rig->node.devices[3].jobs, "slurm:12 pod:ab");
	assert_oneshot(rig, "critical rate_low mlx5_3:1");
	assert_int_equal(rig->judgement.verdict, VERDICT_UNFIT);
	assert_string_equal(worst(rig)->message, "runs at 200 Gb/s; group compute needs 400");
	assert_string_equal(worst(rig)->expected, "400 Gb/s");
	assert_string_equal(worst(rig)->observed, "200 Gb/s");
	assert_string_equal(worst(rig)->pci, "0000:44:00.0");
	assert_string_equal(worst(rig)->serial, "SN3");
	assert_string_equal(worst(rig)->netdev, "eth3");
	assert_string_equal(worst(rig)->far_end.port, "swp12");
	assert_string_equal(worst(rig)->affects, "mlx5_3 0000:43:00.0");
	assert_string_equal(worst(rig)->jobs, "slurm:12 pod:ab");
}

static void a_cause_hides_its_effects(void **state)
{
	struct rig *rig = *state;
	struct port *port = &rig->node.ports[2];

	port->roce_v2_gid = false;
	assert_oneshot(rig, "critical gid_missing mlx5_2:1");
	port->rate_gbps = 10;
	assert_oneshot(rig, "critical rate_low mlx5_2:1");
	port->mtu = 1500;
	port->pfc = 0;
	port->state_id = 2;
	assert_oneshot(rig, "critical port_inactive mlx5_2:1");
	rig_link(rig, 2, false);
	assert_oneshot(rig, "critical link_down mlx5_2:1");
	port->link_layer = LINK_INFINIBAND;
	assert_oneshot(rig, "critical link_layer_mismatch mlx5_2:1");
}

static void settings_are_warnings(void **state)
{
	struct rig *rig = *state;

	rig->node.ports[0].mtu = 1500;
	TEXT_SET(rig->node.devices[1].firmware, "28.9.2000");
	rig->node.ports[2].pfc = 0;
	rig->node.ports[2].ecn = 0x9;
	assert_oneshot(rig, "warning mtu_mismatch mlx5_0:1; warning firmware_mismatch mlx5_1:1; "
			    "warning qos_mismatch mlx5_2:1");
	assert_string_equal(rig->judgement.findings.items[2].observed,
			    "PFC off and ECN on priority 0,3");
	assert_int_equal(rig->judgement.verdict, VERDICT_DEGRADED);
}

static void an_unknown_physical_state_is_judged_by_the_logical_one(void **state)
{
	struct rig *rig = *state;

	rig->node.ports[1].phys_state_id = UNKNOWN;
	TEXT_SET(rig->node.ports[1].phys_state, "<unknown>");
	assert_oneshot(rig, "");
	rig->node.ports[1].state_id = 1;
	assert_oneshot(rig, "critical link_down mlx5_1:1");
	assert_contains(worst(rig)->message, "<unknown>");
}

static void a_missing_port_is_named_as_the_spec_names_it(void **state)
{
	struct rig *rig = *state;

	rig_remove(rig, "54:00.0");
	assert_oneshot(rig, "critical port_missing mlx5_4:1");
	rig_set_spec(rig, "groups: {a: {ports: ['0000:54:00.0', 'mlx5_0:2']}}");
	assert_oneshot(rig, "critical port_missing 0000:54:00.0; critical port_missing mlx5_0:2");
	rig_set_spec(rig, "{groups: {a: {ports: [mlx5_4, 'mlx9_*']}}, ignore: [mlx5_4]}");
	assert_oneshot(rig, "");
}

static void a_device_whose_address_is_unreadable_is_not_missing(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {a: {ports: ['0000:54:00.0']}}");
	rig->node.devices[4].pci[0] = '\0';
	assert_oneshot(rig, "warning unreadable mlx5_4:1");
}

static void a_glob_only_selects(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {all: {ports: 'mlx5_*', rate: 100, firmware: 28.41.1000}}");
	TEXT_SET(rig->node.devices[RIG_TWIN].firmware, "1");
	rig_link(rig, 3, false);
	assert_oneshot(rig, "");
	rig->node.ports[4].rate_gbps = 25;
	assert_oneshot(rig, "critical rate_low mlx5_4:1");
}

static void with_enough_good_ports_a_bad_one_is_a_warning(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, SEVEN_OF_EIGHT);
	rig_link(rig, 1, false);
	assert_oneshot(rig, "warning link_down mlx5_1:1");
	rig_remove(rig, "34:00.0");
	rig->node.ports[5].rate_gbps = 100;
	assert_oneshot(rig, "critical port_count compute");
	assert_contains(worst(rig)->message, "has 5 good ports and needs 7");
	assert_contains(worst(rig)->message, "mlx5_1:1 is down");
	assert_contains(worst(rig)->message, "mlx5_2:1 is missing");
	assert_contains(worst(rig)->message, "mlx5_5:1 runs at 100 Gb/s");
}

static void a_spare_stands_in_for_one_port_only(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, SEVEN_OF_EIGHT);
	rig_pci(rig, "24:00.0")->width = 8;
	assert_oneshot(rig, "warning pcie_width 0000:24:00.0");
	rig_link(rig, 1, false);
	assert_oneshot(rig, "warning pcie_width 0000:24:00.0; warning link_down mlx5_1:1");
	rig_pci(rig, "34:00.0")->width = 8;
	rig_oneshot(rig);
	assert_int_equal(rig->judgement.verdict, VERDICT_UNFIT);
}

static void a_selected_spare_that_is_down_is_nothing(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {any: {link_layer: ethernet, count: 9}}");
	assert_oneshot(rig, "");
	rig->node.ports[0].link_layer = LINK_UNKNOWN;
	assert_oneshot(rig, "warning unreadable mlx5_0:1");
	rig_link(rig, 1, false);
	assert_oneshot(rig, "critical port_count any; warning unreadable mlx5_0:1");
	assert_contains(worst(rig)->message, "mlx5_9:1 is down");
}

static void a_count_does_not_judge_the_ports_of_another_group(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {pushed: {count: 8, rate: 400}, storage: {ports: mlx5_8}}");
	assert_oneshot(rig, "");
	rig_link(rig, 0, false);
	assert_oneshot(rig, "critical port_count pushed");
}

static void severities_are_overridden_and_capped(void **state)
{
	struct rig *rig = *state;

	rig_link(rig, RIG_STORAGE, false);
	assert_oneshot(rig, "warning link_down mlx5_8:1");
	rig_set_spec(
		rig, RIG_SPEC
		"severity: {mtu_mismatch: critical, link_down: info, port_inactive: critical}");
	rig->node.ports[0].mtu = 1500;
	rig_link(rig, RIG_TWIN, true);
	rig->node.ports[RIG_TWIN].state_id = 2;
	assert_oneshot(rig, "critical mtu_mismatch mlx5_0:1; warning port_inactive mlx5_9:1; "
			    "info link_down mlx5_8:1");
}

static void without_a_spec_only_a_dead_device_is_critical(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, NULL);
	rig_link(rig, 0, false);
	rig->node.ports[1].state_id = 2;
	rig->node.ports[2].roce_v2_gid = false;
	lose_state(&rig->node.ports[3]);
	assert_oneshot(rig, "warning port_inactive mlx5_1:1");
	TEXT_SET(rig->node.devices[1].hung_file, "counters/symbol_error");
	assert_oneshot(rig, "critical device_unresponsive mlx5_1:1");
	assert_contains(worst(rig)->message, "counters/symbol_error");
}

static void a_dead_card_is_one_finding(void **state)
{
	struct rig *rig = *state;

	TEXT_SET(rig->node.devices[RIG_STORAGE].hung_file, "state");
	TEXT_SET(rig->node.devices[RIG_TWIN].hung_file, "state");
	lose_state(&rig->node.ports[RIG_STORAGE]);
	assert_oneshot(rig, "warning device_unresponsive mlx5_8:1");
	rig_pci(rig, "24:00.0")->fallen = true;
	rig_pci(rig, "24:00.0")->width = rig_pci(rig, "24:00.0")->ats = UNKNOWN;
	rig_link(rig, 1, false);
	assert_oneshot(
		rig, "critical device_unresponsive mlx5_1:1; warning device_unresponsive mlx5_8:1");
}

static void what_is_left_out_is_not_judged(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "ignore: [mlx5_0]");
	rig->device_gone[RIG_VIRTUAL] = false;
	rig->node.devices[1].role = ROLE_MANAGEMENT;
	rig->node.ports[0].state_id = rig->node.ports[1].state_id = 2;
	rig->node.ports[RIG_VIRTUAL].state_id = 2;
	rig_pci(rig, "14:00.0")->width = 1;
	rig_pci(rig, "24:00.0")->aer[AER_FATAL] = 1;
	assert_oneshot(rig, "");
}

static void a_bond_that_lost_a_member(void **state)
{
	struct rig *rig = *state;
	struct port *port = &rig->node.ports[0];

	port->members[0] = (struct bond_member){"eth20", "", true};
	port->members[1] = (struct bond_member){"eth21", "", false};
	port->member_count = 2;
	assert_oneshot(rig, "warning bond_degraded mlx5_0:1");
	port->rate_gbps = 200;
	assert_oneshot(rig, "critical rate_low mlx5_0:1");
	assert_contains(worst(rig)->message, "eth21 down");
}

static void a_module_is_held_to_its_own_limits(void **state)
{
	struct rig *rig = *state;
	struct cable *cable = &rig->node.ports[6].cable;

	cable->present = true;
	cable->celsius = (struct cable_reading){true, 70, true, 0, 70};
	cable->rx_milliwatts[4] = (struct cable_reading){true, 0, true, 0.2, 2.5};
	assert_oneshot(rig, "");
	cable->rx_milliwatts[1] = (struct cable_reading){true, 0.1, true, 0.2, 2.5};
	assert_oneshot(rig, "warning cable_threshold mlx5_6:1");
	assert_string_equal(worst(rig)->observed, "receive power on lane 2 0.1 mW");
	rig_link(rig, 6, false);
	assert_oneshot(rig, "critical link_down mlx5_6:1");
}

static void only_what_the_spec_asks_can_be_unreadable(void **state)
{
	struct rig *rig = *state;

	rig->node.ports[RIG_STORAGE].mtu = UNKNOWN;
	rig->node.ports[0].roce_v2_gid = UNKNOWN;
	assert_oneshot(rig, "");
	rig->node.ports[1].mtu = UNKNOWN;
	rig->node.ports[1].rate_gbps = UNKNOWN;
	assert_oneshot(rig, "warning unreadable mlx5_1:1");
	assert_contains(worst(rig)->message, "MTU, rate");
	rig_set_spec(rig, "groups: {a: {ports: 'mlx5_[0-7]', count: 8}}");
	lose_state(&rig->node.ports[2]);
	assert_oneshot(rig, "warning unreadable mlx5_2:1");
}

static void kernel_modules(void **state)
{
	struct rig *rig = *state;

	rig->modules[1].loaded = false;
	TEXT_SET(rig->modules[0].version, "24.7-1");
	assert_oneshot(rig,
		       "critical module_missing nvidia_peermem; warning module_version mlx5_core");
	rig->modules[1].loaded = UNKNOWN;
	rig->modules[0].version[0] = '\0';
	assert_oneshot(rig, "warning unreadable mlx5_core; warning unreadable nvidia_peermem");
}

static void saturated_counters_are_one_note(void **state)
{
	struct rig *rig = *state;

	rig_count(rig, 2, "link_downed", 1000);
	rig_count(rig, 2, "symbol_error", 100000);
	assert_oneshot(rig, "info counter_saturated mlx5_2:1");
	assert_string_equal(worst(rig)->observed, "link_downed, symbol_error");
	assert_int_equal(rig->judgement.verdict, VERDICT_FIT);
}

static void what_cannot_be_read_is_unknown_unless_something_is_critical(void **state)
{
	struct rig *rig = *state;

	rig->spec_error = "spec.yaml:3: bad";
	rig_link(rig, 0, false);
	assert_oneshot(rig, "");
	assert_int_equal(rig->judgement.verdict, VERDICT_UNKNOWN);
	assert_string_equal(rig->judgement.reason, "spec.yaml:3: bad");
	TEXT_SET(rig->node.devices[1].hung_file, "state");
	rig_oneshot(rig);
	assert_int_equal(rig->judgement.verdict, VERDICT_UNFIT);
	rig->spec_error = NULL;
	TEXT_SET(rig->snapshot.unreadable, "no sys");
	assert_oneshot(rig, "warning unreadable rdma");
	assert_int_equal(rig->judgement.verdict, VERDICT_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_healthy_node_is_fit_with_and_without_its_spec),
		RIG_TEST(a_finding_says_which_part_and_whom_it_hits),
		RIG_TEST(a_cause_hides_its_effects),
		RIG_TEST(settings_are_warnings),
		RIG_TEST(an_unknown_physical_state_is_judged_by_the_logical_one),
		RIG_TEST(a_missing_port_is_named_as_the_spec_names_it),
		RIG_TEST(a_device_whose_address_is_unreadable_is_not_missing),
		RIG_TEST(a_glob_only_selects),
		RIG_TEST(with_enough_good_ports_a_bad_one_is_a_warning),
		RIG_TEST(a_spare_stands_in_for_one_port_only),
		RIG_TEST(a_selected_spare_that_is_down_is_nothing),
		RIG_TEST(a_count_does_not_judge_the_ports_of_another_group),
		RIG_TEST(severities_are_overridden_and_capped),
		RIG_TEST(without_a_spec_only_a_dead_device_is_critical),
		RIG_TEST(a_dead_card_is_one_finding),
		RIG_TEST(what_is_left_out_is_not_judged),
		RIG_TEST(a_bond_that_lost_a_member),
		RIG_TEST(a_module_is_held_to_its_own_limits),
		RIG_TEST(only_what_the_spec_asks_can_be_unreadable),
		RIG_TEST(kernel_modules),
		RIG_TEST(saturated_counters_are_one_note),
		RIG_TEST(what_cannot_be_read_is_unknown_unless_something_is_critical),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
