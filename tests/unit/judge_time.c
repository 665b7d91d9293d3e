/* Error rates and flaps. */
#include "source/rdma/codes.h"
#include "tests/unit/judge.h"

#define FLAP "critical link_flap mlx5_2:1"
#define RATE "critical counter_rate mlx5_2:1"

static void bounce(struct rig *rig, bool seen_by_poll)
{
	rig_link(rig, 2, false);
	if (seen_by_poll)
		rig_sweep(rig, SECOND);
	rig_link(rig, 2, true);
	rig_wait(rig, 20 * SECOND);
}

static void flap(struct rig *rig)
{
	rig_sweep(rig, SECOND);
	for (int i = 0; i < 3; i++)
		bounce(rig, true);
}

static void burst(struct rig *rig)
{
	rig_sweep(rig, SECOND);
	rig_count(rig, 2, "symbol_error", 500);
	rig_sweep(rig, SECOND);
}

static void a_rate_is_judged_over_its_own_window(void **state)
{
	struct rig *rig = *state;

	rig_sweep(rig, SECOND);
	for (int i = 0; i < 300; i++) {
		rig_count(rig, 2, "symbol_error", 1);
		assert_after(rig, 33 * SECOND, "");
	}
	rig_count(rig, 2, "symbol_error", 20);
	assert_sweep(rig, RATE);
	assert_contains(worst(rig)->message, "symbol_error rose by 12");
	assert_contains(worst(rig)->clears, "ripstop clear");
}

static void a_short_window_takes_its_share_of_a_long_interval(void **state)
{
	struct rig *rig = *state;
	static const int64_t intervals[] = {100, 700, 10 * SECOND};

	rig_sweep(rig, SECOND);
	for (size_t i = 0; i < COUNT(intervals); i++)
		for (int k = 0; k < 30; k++) {
			rig_count(rig, 2, "port_xmit_discards",
				  (uint64_t)(intervals[i] * 90 / SECOND));
			rig_sweep(rig, intervals[i]);
			assert_found(rig, "");
		}
	rig_count(rig, 2, "port_xmit_discards", 1100);
	assert_after(rig, 10 * SECOND, "warning counter_rate mlx5_2:1");
	assert_after(rig, 4 * MINUTE, "warning counter_rate mlx5_2:1");
	rig_counter(rig, 2, "port_xmit_discards")->known = false;
	assert_after(rig, 4 * MINUTE, "warning counter_rate mlx5_2:1");
	rig_counter(rig, 2, "port_xmit_discards")->known = true;
	assert_sweep(rig, "");
}

static void the_defaults(void **state)
{
	struct rig *rig = *state;
	static const struct {
		const char *counter;
		uint64_t harmless, harmful;
		const char *found;
	} rows[] = {
		{"local_link_integrity_errors", 0, 1, RATE},
		{"excessive_buffer_overrun_errors", 0, 1, RATE},
		{"link_error_recovery", 5, 1, "warning counter_rate mlx5_2:1"},
		{"port_rcv_errors", 10, 11, "warning counter_rate mlx5_2:1"},
		{"local_ack_timeout_err", 1, 2, "warning counter_rate mlx5_2:1"},
		{"rx_crc_errors_phy", 100, 600, RATE},
		{"rx_corrected_bits_phy", 1000000, 2000000000, "warning counter_rate mlx5_2:1"},
		{"rx_prio3_pause_duration", 500000, 40000000, "warning counter_rate mlx5_2:1"},
		{"tx_pause_storm_error_events", 0, 3, RATE},
		{"rnr_nak_retry_err", 1000000, 1000000, ""},
		{"port_xmit_wait", 1000000, 1000000, ""},
	};

	rig_sweep(rig, SECOND);
	for (size_t i = 0; i < COUNT(rows); i++) {
		rig_count(rig, 2, rows[i].counter, rows[i].harmless);
		assert_sweep(rig, "");
		rig_count(rig, 2, rows[i].counter, rows[i].harmful);
		assert_sweep(rig, rows[i].found);
		judge_clear(rig->memory, &code_counter_rate, NULL);
	}
}

static void a_critical_rate_outlasts_silence_restarts_and_reboots(void **state)
{
	struct rig *rig = *state;

	burst(rig);
	assert_after(rig, 3 * HOUR, RATE);
	rig_restart(rig);
	assert_sweep(rig, RATE);
	rig_reboot(rig, DAY);
	assert_sweep(rig, RATE);
	assert_int_equal(rig->raised, 1);
	assert_int_equal(judge_clear(rig->memory, &code_counter_rate, "mlx5_3:1"), 0);
	assert_int_equal(judge_clear(rig->memory, &code_counter_rate, "mlx5_2"), 1);
	assert_sweep(rig, "");
	assert_int_equal(rig->cleared, 1);
}

static void the_spec_moves_thresholds(void **state)
{
	struct rig *rig = *state;

	burst(rig);
	rig_set_spec(rig, RIG_SPEC "counters: {symbol_error: {critical: 400/h}}");
	assert_sweep(rig, RATE);
	rig_set_spec(
		rig, RIG_SPEC
		"counters: {symbol_error: {warning: 900/h}, rnr_nak_retry_err: {critical: 5/min}}");
	assert_sweep(rig, "");
	rig_count(rig, 2, "symbol_error", 1000);
	assert_sweep(rig, "warning counter_rate mlx5_2:1");
	rig_count(rig, 2, "rnr_nak_retry_err", 6);
	assert_sweep(rig, RATE);
	rig_set_spec(rig, RIG_SPEC "counters: {symbol_error: off}");
	assert_sweep(rig, "");
}

static void resets_reloads_and_reboots_never_spike(void **state)
{
	struct rig *rig = *state;

	rig_count(rig, 2, "symbol_error", 5000);
	assert_sweep(rig, "");
	rig_counter(rig, 2, "symbol_error")->value = 1000;
	assert_sweep(rig, "");
	rig_reload(rig, 2);
	rig_count(rig, 2, "symbol_error", 9000);
	assert_sweep(rig, "");
	rig_reboot(rig, MINUTE);
	rig->node.devices[2].generation = rig->read.devices[2].generation;
	rig_count(rig, 2, "symbol_error", 20000);
	rig_count(rig, 2, "link_downed", 50);
	assert_sweep(rig, "");
	assert_int_equal(rig->raised, 0);
}

static void history_follows_the_serial(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {a: {ports: '0000:34:00.0'}}");
	burst(rig);
	TEXT_SET(rig->node.devices[2].name, "roce2");
	TEXT_SET(rig->node.ports[2].name, "roce2:1");
	assert_sweep(rig, "critical counter_rate roce2:1");
	rig->node.devices[2].serial[0] = '\0';
	assert_sweep(rig, "critical counter_rate roce2:1");
	TEXT_SET(rig->node.devices[2].serial, "NEW");
	rig_count(rig, 2, "symbol_error", 9000);
	assert_sweep(rig, "");
	TEXT_SET(rig->node.devices[5].serial, "SN2");
	assert_sweep(rig, "warning counter_rate mlx5_5:1");
}

static void a_reload_neither_clears_nor_raises_again(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, NULL);
	burst(rig);
	rig->device_gone[2] = true;
	assert_after(rig, MINUTE, "warning counter_rate mlx5_2:1");
	rig->device_gone[2] = false;
	rig_reload(rig, 2);
	assert_sweep(rig, "warning counter_rate mlx5_2:1");
	assert_int_equal(rig->raised, 1);
	rig_set_spec(rig, "ignore: mlx5_2");
	assert_sweep(rig, "");
}

static void one_drop_is_counted_once(void **state)
{
	struct rig *rig = *state;

	rig_counter(rig, 2, "link_down_events_phy")->known = false;
	rig->counters_every = 10 * SECOND;
	rig_sweep(rig, SECOND);
	bounce(rig, true);
	bounce(rig, true);
	assert_found(rig, "");
	bounce(rig, true);
	assert_found(rig, FLAP);
	assert_string_equal(worst(rig)->observed, "3 drops in 10m");
}

static void each_detector_is_enough(void **state)
{
	struct rig *rig = *state;
	static const char *const counters[] = {"link_downed", "link_down_events_phy"};

	rig_sweep(rig, SECOND);
	for (size_t i = 0; i < COUNT(counters); i++) {
		rig_count(rig, 2, counters[i], 3);
		assert_sweep(rig, FLAP);
		judge_clear(rig->memory, &code_link_flap, NULL);
		assert_sweep(rig, "");
		rig_counter(rig, 2, counters[i])->known = false;
	}
	assert_sweep(rig, "");
	for (int i = 0; i < 3; i++)
		bounce(rig, false);
	assert_found(rig, FLAP);
	judge_clear(rig->memory, &code_link_flap, NULL);
	assert_sweep(rig, "");
	rig->node.ports[2].carrier_downs = UNKNOWN;
	flap(rig);
	assert_found(rig, FLAP);
}

static void drops_far_apart_are_no_flap(void **state)
{
	struct rig *rig = *state;

	rig_sweep(rig, SECOND);
	for (int i = 0; i < 10; i++) {
		bounce(rig, true);
		assert_after(rig, 5 * MINUTE, "");
	}
}

static void tuning_a_netdev_is_no_flap(void **state)
{
	struct rig *rig = *state;

	rig_sweep(rig, SECOND);
	for (int i = 0; i < 5; i++) {
		rig->node.ports[2].carrier_downs++;
		rig->node.ports[2].state_id = 1;
		rig_sweep(rig, SECOND);
		rig->node.ports[2].state_id = 4;
		assert_sweep(rig, "");
	}
}

static void reloads_are_no_flap(void **state)
{
	struct rig *rig = *state;

	rig_counter(rig, 2, "link_down_events_phy")->known = false;
	rig_sweep(rig, SECOND);
	for (int i = 0; i < 5; i++) {
		rig_link(rig, 2, false);
		rig_sweep(rig, SECOND);
		rig_reload(rig, 2);
		rig_sweep(rig, SECOND);
		rig_link(rig, 2, true);
		assert_after(rig, MINUTE, "");
	}
}

static void quiet_time_runs_from_the_last_recovery(void **state)
{
	struct rig *rig = *state;

	flap(rig);
	assert_after(rig, 25 * MINUTE, FLAP);
	rig_link(rig, 2, false);
	assert_after(rig, HOUR, "critical link_down mlx5_2:1; " FLAP);
	rig_link(rig, 2, true);
	assert_after(rig, 15 * MINUTE, FLAP);
	rig_restart(rig);
	rig->now.wall += 400 * DAY;
	assert_after(rig, 14 * MINUTE, FLAP);
	rig->now.wall -= 800 * DAY;
	assert_after(rig, 2 * MINUTE, "");
}

static void drops_are_remembered_across_restarts_and_reboots(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, RIG_SPEC "boot_grace: 0s");
	rig_sweep(rig, SECOND);
	bounce(rig, true);
	rig_reboot(rig, 2 * MINUTE);
	rig_sweep(rig, SECOND);
	bounce(rig, true);
	assert_found(rig, "");
	rig_restart(rig);
	bounce(rig, false);
	assert_found(rig, FLAP);
}

static void a_drop_during_a_restart_counts_after_a_quiet_day(void **state)
{
	struct rig *rig = *state;

	rig_sweep(rig, SECOND);
	rig_sweep(rig, DAY);
	rig_restart(rig);
	for (int i = 0; i < 3; i++)
		bounce(rig, false);
	assert_found(rig, FLAP);
}

static void a_reset_of_the_counters_is_stored(void **state)
{
	struct rig *rig = *state;

	bounce(rig, false);
	rig_counter(rig, 2, "link_downed")->value = 0;
	rig_counter(rig, 2, "link_down_events_phy")->value = 0;
	rig_sweep(rig, HOUR);
	rig_restart(rig);
	for (int i = 0; i < 3; i++)
		bounce(rig, false);
	assert_found(rig, FLAP);
}

static void drops_while_the_agent_was_long_away_are_no_flap(void **state)
{
	struct rig *rig = *state;

	rig_sweep(rig, SECOND);
	rig_count(rig, 2, "link_downed", 7);
	rig_restart(rig);
	rig_sweep(rig, 7 * DAY);
	assert_found(rig, "");
}

static void maintenance_excuses_flaps_counters_and_a_reset(void **state)
{
	struct rig *rig = *state;

	rig->counters_every = 10 * SECOND;
	rig_sweep(rig, SECOND);
	rig->maintenance = true;
	flap(rig);
	rig_log(rig, "mlx5_core 0000:34:00.0: device's health compromised");
	rig_link(rig, 3, false);
	assert_after(rig, 5 * SECOND, "critical link_down mlx5_3:1");
	rig_link(rig, 3, true);
	rig_count(rig, 2, "symbol_error", 500);
	rig_sweep(rig, SECOND);
	rig->maintenance = false;
	assert_after(rig, MINUTE, "");
	rig_restart(rig);
	assert_after(rig, MINUTE, "");
	bounce(rig, false);
	assert_found(rig, "");
	rig_count(rig, 2, "symbol_error", 500);
	assert_after(rig, 20 * SECOND, RATE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_rate_is_judged_over_its_own_window),
		RIG_TEST(a_short_window_takes_its_share_of_a_long_interval),
		RIG_TEST(the_defaults),
		RIG_TEST(a_critical_rate_outlasts_silence_restarts_and_reboots),
		RIG_TEST(the_spec_moves_thresholds),
		RIG_TEST(resets_reloads_and_reboots_never_spike),
		RIG_TEST(history_follows_the_serial),
		RIG_TEST(a_reload_neither_clears_nor_raises_again),
		RIG_TEST(one_drop_is_counted_once),
		RIG_TEST(each_detector_is_enough),
		RIG_TEST(drops_far_apart_are_no_flap),
		RIG_TEST(tuning_a_netdev_is_no_flap),
		RIG_TEST(reloads_are_no_flap),
		RIG_TEST(quiet_time_runs_from_the_last_recovery),
		RIG_TEST(drops_are_remembered_across_restarts_and_reboots),
		RIG_TEST(a_drop_during_a_restart_counts_after_a_quiet_day),
		RIG_TEST(a_reset_of_the_counters_is_stored),
		RIG_TEST(drops_while_the_agent_was_long_away_are_no_flap),
		RIG_TEST(maintenance_excuses_flaps_counters_and_a_reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
