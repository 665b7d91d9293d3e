/* What a healthy machine does that looks like a fault, each beside the fault that it resembles. */
#include "source/rdma/codes.h"
#include "tests/unit/judge.h"

#define FLAP "critical link_flap mlx5_2:1"
#define RATE "critical counter_rate mlx5_2:1"

static void toggle(struct rig *rig, int times)
{
	for (int i = 0; i < times; i++) {
		rig_link(rig, 2, false);
		rig_sweep(rig, SECOND);
		rig_link(rig, 2, true);
		rig_sweep(rig, 2 * SECOND);
	}
}

static struct port *make_infiniband(struct rig *rig)
{
	rig_set_spec(rig, "groups: {compute: {ports: mlx5_2}}");
	rig_counter(rig, 2, "link_down_events_phy")->known = false;
	rig->node.ports[2].link_layer = LINK_INFINIBAND;
	rig_sweep(rig, SECOND);
	return &rig->node.ports[2];
}

static void ipoibs_carrier_counts_no_drops(void **state)
{
	struct rig *rig = *state;
	struct port *port = make_infiniband(rig);

	for (int i = 0; i < 8; i++) {
		rig_counter(rig, 2, "link_downed")->known = i < 4;
		port->carrier_downs++;
		assert_sweep(rig, "");
	}
	toggle(rig, 3);
	assert_found(rig, FLAP);
}

static void pass_through_init(struct rig *rig, int times)
{
	for (int i = 0; i < times; i++) {
		rig->node.ports[2].state_id = 2;
		rig_sweep(rig, SECOND);
		rig->node.ports[2].state_id = 4;
		rig_sweep(rig, SECOND);
	}
}

static void init_is_a_drop_only_where_link_downed_cannot_tell(void **state)
{
	struct rig *rig = *state;

	make_infiniband(rig);
	pass_through_init(rig, 4);
	assert_found(rig, "");
	rig_counter(rig, 2, "link_downed")->value = 0;
	rig_counter(rig, 2, "link_downed")->known = false;
	pass_through_init(rig, 3);
	assert_found(rig, FLAP);
}

static void toggles_within_boot_grace_are_no_flap(void **state)
{
	struct rig *rig = *state;

	rig->counters_every = 10 * SECOND;
	for (int has_phy = 0; has_phy <= 1; has_phy++) {
		judge_clear(rig->memory, &code_link_flap, NULL);
		assert_sweep(rig, "");
		rig_counter(rig, 2, "link_down_events_phy")->known = has_phy;
		rig_reboot(rig, HOUR);
		rig_sweep(rig, SECOND);
		toggle(rig, 3);
		assert_after(rig, 15 * MINUTE - 10 * SECOND - rig->now.mono, "");
		toggle(rig, 3); /* the counters show these only after the grace has ended */
		assert_after(rig, MINUTE, "");
		toggle(rig, 2);
		assert_after(rig, MINUTE, "");
		toggle(rig, 1);
		assert_after(rig, 10 * SECOND, FLAP);
	}
}

static void a_stored_reading_from_the_boot_excuses_no_later_drop(void **state)
{
	struct rig *rig = *state;

	rig_reboot(rig, HOUR);
	rig_sweep(rig, SECOND);
	rig_sweep(rig, DAY);
	rig_restart(rig);
	toggle(rig, 3);
	assert_found(rig, FLAP);
}

static void a_changed_setting_explains_one_drop(void **state)
{
	struct rig *rig = *state;
	struct port *port = &rig->node.ports[2];

	rig_set_spec(rig, "groups: {compute: {ports: mlx5_2}}");
	rig->counters_every = 10 * SECOND;
	rig_sweep(rig, SECOND);
	for (int i = 0; i < 4; i++) {
		port->pfc = 1 << i;
		toggle(rig, 1);
	}
	for (int i = 0; i < 4; i++) {
		toggle(rig, 1);
		assert_after(rig, 10 * SECOND, "");
		port->mtu--;
	}
	assert_after(rig, 10 * SECOND, "");
	rig_restart(rig);
	port->pfc = 0;
	assert_after(rig, MINUTE, "");
	toggle(rig, 2);
	assert_after(rig, MINUTE, "");
	toggle(rig, 1);
	assert_after(rig, 10 * SECOND, FLAP);
}

static void errors_of_a_link_that_trains_are_not_the_cables(void **state)
{
	struct rig *rig = *state;

	rig->counters_every = 10 * SECOND;
	rig_sweep(rig, SECOND);
	rig_count(rig, 2, "symbol_error", 5000);
	rig_link(rig, 2, false);
	rig_wait(rig, MINUTE);
	rig_count(rig, 2, "symbol_error", 5000);
	assert_after(rig, MINUTE, "critical link_down mlx5_2:1");
	rig_count(rig, 2, "rx_crc_errors_phy", 5000);
	rig_link(rig, 2, true);
	assert_after(rig, MINUTE, "");

	rig_count(rig, 2, "symbol_error", 5000);
	rig_link(rig, 2, false); /* too short for a poll */
	rig_link(rig, 2, true);
	assert_after(rig, 10 * SECOND, "");
	rig_count(rig, 2, "symbol_error", 121);
	assert_after(rig, 10 * SECOND, RATE);
}

static void a_carrier_that_is_off_for_one_poll_is_no_fault(void **state)
{
	struct rig *rig = *state;

	rig->counters_every = MINUTE;
	rig_sweep(rig, SECOND);
	rig_carrier_off(rig, 2);
	assert_oneshot(rig, "critical link_down mlx5_2:1");
	assert_sweep(rig, "");
	rig_link(rig, 2, true);
	assert_sweep(rig, "");
	rig_carrier_off(rig, 2);
	assert_sweep(rig, "");
	assert_sweep(rig, "critical link_down mlx5_2:1");
	rig_link(rig, 2, true);
	assert_sweep(rig, "");
	rig_link(rig, 2, false); /* a real drop does not wait for the counters to show it */
	assert_sweep(rig, "critical link_down mlx5_2:1");
}

static void an_address_that_is_applied_again_is_no_fault(void **state)
{
	struct rig *rig = *state;
	struct port *port = &rig->node.ports[2];

	rig_sweep(rig, SECOND);
	port->roce_v2_gid = false;
	assert_after(rig, 3 * SECOND, "");
	port->roce_v2_gid = true;
	assert_sweep(rig, "");
	port->roce_v2_gid = false;
	assert_after(rig, 4 * SECOND, "critical gid_missing mlx5_2:1");
	rig_restart(rig);
	assert_sweep(rig, "critical gid_missing mlx5_2:1");
}

static void a_hypervisors_bridges_have_no_real_link(void **state)
{
	struct rig *rig = *state;
	static const char *const bridges[] = {"30:01.0", "31:00.0", "32:01.0", "32:02.0"};

	for (size_t i = 0; i < COUNT(bridges); i++) {
		struct pci_function *bridge = rig_pci(rig, bridges[i]);

		bridge->vendor = i ? 0x104c : 0x1b36;
		bridge->id = i == 1 ? 0x8232 : 0x8233;
		bridge->speed = 2.5;
		bridge->width = 1;
	}
	assert_oneshot(rig, "");
	rig_pci(rig, "34:00.0")->speed = 16;
	assert_oneshot(rig, "critical pcie_speed 0000:34:00.0");
	rig_set_spec(rig, NULL);
	assert_oneshot(rig, "");
}

static void a_spec_below_what_every_hop_can_do_accepts_a_slow_link(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {a: {ports: mlx5_2, pcie: {speed: 16}}}");
	rig_pci(rig, "34:00.0")->speed = 16;
	assert_oneshot(rig, "");
	rig_pci(rig, "30:01.0")->max_speed = rig_pci(rig, "31:00.0")->speed = 16;
	assert_oneshot(rig, "critical pcie_speed 0000:34:00.0");
	assert_contains(worst(rig)->message, "both ends can do 32 GT/s");
}

static void a_netdev_goes_to_a_pod_and_comes_back(void **state)
{
	struct rig *rig = *state;
	struct port *port = &rig->node.ports[0];

	assert_sweep(rig, "");
	for (int pod = 0; pod < 4; pod++) {
		rig_link(rig, 0, false);
		port->netdev_is_closed = true;
		assert_sweep(rig, "");
		port->lent = true;
		assert_sweep(rig, "info port_lent 0000:14:00.0");
		assert_after(rig, MINUTE, "info port_lent 0000:14:00.0");
		port->lent = false;
		assert_after(rig, 20 * SECOND, "warning link_down mlx5_0:1");
		port->netdev_is_closed = false;
		rig_link(rig, 0, true);
		assert_after(rig, 20 * SECOND, "");
	}
	port->lent = true;
	assert_sweep(rig, "info port_lent 0000:14:00.0");
	port->phys_state_id = 2; /* Polling, just after the state was read as ACTIVE */
	assert_sweep(rig, "info port_lent 0000:14:00.0");
	rig_link(rig, 0, false);
	port->lent = false;
	assert_after(rig, RELOAD_TIME, "critical link_down mlx5_0:1");
}

static void a_netdev_that_stays_down_or_a_pulled_cable_is_critical(void **state)
{
	struct rig *rig = *state;

	assert_sweep(rig, "");
	rig_link(rig, 0, false);
	rig_link(rig, 1, false);
	rig->node.ports[0].netdev_is_closed = true;
	assert_sweep(rig, "critical link_down mlx5_1:1");
	assert_after(rig, 5 * SECOND, "critical link_down mlx5_0:1; critical link_down mlx5_1:1");
}

static void a_reloaded_port_has_time_to_train(void **state)
{
	struct rig *rig = *state;
	struct unserved card = {"0000:14:00.0", UNSERVED_CHANGING, .does_rdma = true};

	assert_sweep(rig, "");
	rig->device_gone[0] = true;
	rig->snapshot.unserved = &card;
	rig->snapshot.unserved_count = 1;
	assert_sweep(rig, "warning adapter_unusable 0000:14:00.0");
	rig->snapshot.unserved = NULL;
	rig->snapshot.unserved_count = 0;
	rig->device_gone[0] = false;
	rig_link(rig, 0, false);
	assert_after(rig, 30 * SECOND, "warning link_down mlx5_0:1");
	assert_after(rig, 30 * SECOND, "critical link_down mlx5_0:1");
}

static void a_link_that_is_toggled_for_flow_control_has_time_to_train(void **state)
{
	struct rig *rig = *state;
	struct port *port = &rig->node.ports[2];

	rig_set_spec(rig, "groups: {compute: {ports: mlx5_2}}");
	assert_sweep(rig, "");
	for (int read_first = 0; read_first <= 1; read_first++) {
		port->pfc ^= 1;
		if (read_first)
			assert_sweep(rig, "");
		rig_link(rig, 2, false);
		assert_sweep(rig, "warning link_down mlx5_2:1");
		assert_after(rig, 20 * SECOND, "warning link_down mlx5_2:1");
		rig_link(rig, 2, true);
		assert_after(rig, MINUTE, "");
	}
	port->pfc ^= 1;
	rig_link(rig, 2, false);
	assert_sweep(rig, "warning link_down mlx5_2:1");
	assert_after(rig, RELOAD_TIME, "critical link_down mlx5_2:1");
	port->pfc ^= 1; /* which does not repair a cable */
	assert_sweep(rig, "critical link_down mlx5_2:1");
	rig_link(rig, 2, true);
	assert_sweep(rig, "");
	port->pfc ^= 1;
	assert_sweep(rig, "");
	assert_after(rig, 2 * SECOND, "");
	rig_link(rig, 2, false);
	assert_sweep(rig, "critical link_down mlx5_2:1");
}

static void a_bond_that_comes_back_has_time_for_its_second_member(void **state)
{
	struct rig *rig = *state;
	struct port *port = &rig->node.ports[2];

	rig_set_spec(rig, "groups: {compute: {ports: mlx5_2, rate: 400}}");
	port->member_count = 2;
	port->members[0].up = port->members[1].up = true;
	assert_sweep(rig, "");
	port->pfc ^= 1;
	rig_link(rig, 2, false);
	assert_sweep(rig, "warning link_down mlx5_2:1");
	rig_link(rig, 2, true);
	port->members[1].up = false;
	port->rate_gbps = 200;
	assert_after(rig, 30 * SECOND, "warning rate_low mlx5_2:1");
	assert_after(rig, 30 * SECOND, "critical rate_low mlx5_2:1");
}

static void a_reload_does_not_repair_a_cable(void **state)
{
	struct rig *rig = *state;
	struct unserved card = {"0000:14:00.0", UNSERVED_CHANGING, .does_rdma = true};

	assert_sweep(rig, "");
	rig_link(rig, 0, false);
	assert_after(rig, MINUTE, "critical link_down mlx5_0:1");
	rig->device_gone[0] = true;
	rig->snapshot.unserved = &card;
	rig->snapshot.unserved_count = 1;
	assert_sweep(rig, "critical link_down mlx5_0:1; warning adapter_unusable 0000:14:00.0");
	rig->snapshot.unserved = NULL;
	rig->snapshot.unserved_count = 0;
	rig->device_gone[0] = false;
	assert_after(rig, 30 * SECOND, "critical link_down mlx5_0:1");
	rig_link(rig, 0, true);
	assert_sweep(rig, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_netdev_goes_to_a_pod_and_comes_back),
		RIG_TEST(a_netdev_that_stays_down_or_a_pulled_cable_is_critical),
		RIG_TEST(a_reloaded_port_has_time_to_train),
		RIG_TEST(a_link_that_is_toggled_for_flow_control_has_time_to_train),
		RIG_TEST(a_bond_that_comes_back_has_time_for_its_second_member),
		RIG_TEST(a_reload_does_not_repair_a_cable),
		RIG_TEST(ipoibs_carrier_counts_no_drops),
		RIG_TEST(init_is_a_drop_only_where_link_downed_cannot_tell),
		RIG_TEST(toggles_within_boot_grace_are_no_flap),
		RIG_TEST(a_stored_reading_from_the_boot_excuses_no_later_drop),
		RIG_TEST(a_changed_setting_explains_one_drop),
		RIG_TEST(errors_of_a_link_that_trains_are_not_the_cables),
		RIG_TEST(a_carrier_that_is_off_for_one_poll_is_no_fault),
		RIG_TEST(an_address_that_is_applied_again_is_no_fault),
		RIG_TEST(a_hypervisors_bridges_have_no_real_link),
		RIG_TEST(a_spec_below_what_every_hop_can_do_accepts_a_slow_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
