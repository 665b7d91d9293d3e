#include "tests/unit/judge.h"

static void a_slow_and_narrow_link_is_one_finding(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "44:00.0")->speed = 16;
	assert_oneshot(rig, "critical pcie_speed 0000:44:00.0");
	assert_string_equal(worst(rig)->serial, "SN3");
	rig_pci(rig, "44:00.0")->width = 8;
	assert_oneshot(rig, "critical pcie_width 0000:44:00.0");
	assert_string_equal(
		worst(rig)->message,
		"its PCIe link to 0000:42:02.0 runs at 16 GT/s x8; group compute needs 32 GT/s x16");
	rig_set_spec(rig, RIG_SPEC "severity: {pcie_width: info}");
	assert_oneshot(rig, "critical pcie_speed 0000:44:00.0");
}

static void an_uplink_is_reported_once_with_all_behind_it(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "11:00.0")->speed = 8;
	assert_oneshot(rig, "critical pcie_speed 0000:11:00.0");
	assert_string_equal(worst(rig)->affects, "mlx5_0 mlx5_8 mlx5_9 0000:13:00.0");
	rig_set_spec(rig, NULL);
	assert_oneshot(rig, "warning pcie_speed 0000:11:00.0");
	assert_contains(worst(rig)->message, "both ends can do 32 GT/s");
}

static void the_functions_of_a_card_share_a_link(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "15:00.1")->width = 4;
	assert_oneshot(rig, "warning pcie_width 0000:15:00.0");
	rig_pci(rig, "15:00.0")->width = 4;
	assert_oneshot(rig, "warning pcie_width 0000:15:00.0");
	assert_string_equal(worst(rig)->affects, "mlx5_8 mlx5_9");
	rig_set_spec(rig, "groups: {storage: {ports: mlx5_8, pcie: {width: 4}}}");
	assert_oneshot(rig, "");
}

static void a_link_is_held_to_the_lower_of_its_ends_or_to_the_spec(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "32:02.0")->max_speed = rig_pci(rig, "34:00.0")->speed = 16;
	assert_oneshot(rig, "critical pcie_speed 0000:34:00.0");
	rig_set_spec(rig, NULL);
	assert_oneshot(rig, "");
}

static void a_gpu_is_judged_by_width(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "gpus: {pcie: {speed: 32}}");
	rig_pci(rig, "23:00.0")->speed = 2.5;
	assert_oneshot(rig, "");
	rig_pci(rig, "23:00.0")->width = 8;
	assert_oneshot(rig, "critical pcie_width 0000:23:00.0");
	rig_set_spec(rig, NULL);
	assert_oneshot(rig, "warning pcie_width 0000:23:00.0");
}

static void a_passed_through_device_is_held_to_the_spec_alone(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "23:00.0")->parent = rig_pci(rig, "24:00.0")->parent = UNKNOWN;
	assert_sweep(rig, "");
	rig_pci(rig, "23:00.0")->width = 8;
	rig_pci(rig, "24:00.0")->speed = 16;
	assert_sweep(rig, "critical pcie_width 0000:23:00.0; critical pcie_speed 0000:24:00.0");
	assert_string_equal(worst(rig)->affects, "0000:23:00.0");
	rig_set_spec(rig, NULL);
	assert_sweep(rig, "");
}

static void a_lost_gpu_is_one_finding(void **state)
{
	struct rig *rig = *state;
	struct pci_function *gpu = rig_pci(rig, "63:00.0");

	gpu->fallen = true;
	gpu->width = UNKNOWN;
	assert_sweep(rig, "critical gpu_missing 0000:63:00.0");
	rig_remove(rig, "63:00.0");
	assert_oneshot(rig, "critical gpu_missing gpus");
	assert_sweep(rig, "critical gpu_missing gpus");
	assert_string_equal(worst(rig)->pci, "0000:63:00.0");
	rig->snapshot.pci_listed = false;
	assert_oneshot(rig, "warning unreadable gpus");
	assert_sweep(rig, "critical gpu_missing gpus; warning unreadable gpus");
}

static void settings(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "14:00.0")->max_read_request = 512;
	rig_pci(rig, "24:00.0")->ats = true;
	rig_pci(rig, "15:00.0")->ats = true;
	assert_oneshot(rig,
		       "warning pcie_read_request 0000:14:00.0; warning pcie_ats 0000:24:00.0");
}

static void acs_matters_only_between_a_gpu_and_its_adapter(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "12:03.0")->acs_redirect = true;
	assert_oneshot(rig, "");
	rig_pci(rig, "32:02.0")->acs_redirect = true;
	assert_oneshot(rig, "warning pcie_acs 0000:32:02.0");
	assert_string_equal(worst(rig)->affects, "mlx5_2 0000:33:00.0");
	rig_remove(rig, "34:00.0");
	assert_oneshot(rig, "critical port_missing mlx5_2:1");
}

static void what_needs_root_says_so(void **state)
{
	struct rig *rig = *state;

	rig->snapshot.needs_root = true;
	rig_pci(rig, "14:00.0")->max_read_request = rig_pci(rig, "14:00.0")->ats = UNKNOWN;
	assert_oneshot(rig, "warning unreadable 0000:14:00.0");
	assert_contains(worst(rig)->message, "MaxReadReq, ATS, which cannot be read without root");
	rig_set_spec(rig, NULL);
	assert_oneshot(rig, "");
}

static void an_unknown_link_clears_nothing(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "44:00.0")->speed = 16;
	assert_sweep(rig, "critical pcie_speed 0000:44:00.0");
	rig_pci(rig, "44:00.0")->speed = UNKNOWN;
	assert_oneshot(rig, "warning unreadable 0000:44:00.0");
	assert_sweep(rig, "critical pcie_speed 0000:44:00.0; warning unreadable 0000:44:00.0");
	rig_pci(rig, "44:00.0")->speed = 32;
	assert_sweep(rig, "");
}

static void a_fatal_error_is_one_finding_from_counter_and_log(void **state)
{
	struct rig *rig = *state;

	rig_sweep(rig, SECOND);
	rig_log(rig,
		"pcieport 0000:40:01.0: AER: Uncorrected (Fatal) error received: 0000:44:00.0");
	assert_sweep(rig, "critical pcie_errors 0000:44:00.0");
	rig_pci(rig, "44:00.0")->aer[AER_FATAL] = 1;
	assert_oneshot(rig, "critical pcie_errors 0000:44:00.0");
	assert_after(rig, 2 * HOUR, "critical pcie_errors 0000:44:00.0");
	assert_int_equal(judge_clear(rig->memory, &code_pcie_errors, "0000:44:00.0"), 1);
	assert_sweep(rig, "");
	rig_restart(rig);
	assert_sweep(rig, "");
	rig_pci(rig, "44:00.0")->aer[AER_FATAL] = 2;
	assert_sweep(rig, "critical pcie_errors 0000:44:00.0");
	rig_reboot(rig, MINUTE);
	assert_sweep(rig, "");
}

static void a_fatal_error_elsewhere_is_a_warning(void **state)
{
	struct rig *rig = *state;

	rig_log(rig, "nvme 0000:f1:00.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=x");
	assert_sweep(rig, "warning pcie_errors 0000:f1:00.0");
}

static void both_functions_count_one_error(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "15:00.0")->aer[AER_FATAL] = rig_pci(rig, "15:00.1")->aer[AER_FATAL] = 1;
	assert_sweep(rig, "warning pcie_errors 0000:15:00.0");
	judge_clear(rig->memory, &code_pcie_errors, NULL);
	assert_sweep(rig, "");
}

static void other_errors_are_judged_by_rate(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "21:00.0")->aer[AER_CORRECTABLE] = 100000;
	assert_oneshot(rig, "");
	assert_sweep(rig, "");
	rig_pci(rig, "21:00.0")->aer[AER_CORRECTABLE] += 5;
	assert_sweep(rig, "");
	rig_pci(rig, "21:00.0")->aer[AER_CORRECTABLE] += 500;
	assert_sweep(rig, "warning pcie_errors 0000:21:00.0");
	assert_after(rig, 7 * MINUTE, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_slow_and_narrow_link_is_one_finding),
		RIG_TEST(an_uplink_is_reported_once_with_all_behind_it),
		RIG_TEST(the_functions_of_a_card_share_a_link),
		RIG_TEST(a_link_is_held_to_the_lower_of_its_ends_or_to_the_spec),
		RIG_TEST(a_gpu_is_judged_by_width),
		RIG_TEST(a_passed_through_device_is_held_to_the_spec_alone),
		RIG_TEST(a_lost_gpu_is_one_finding),
		RIG_TEST(settings),
		RIG_TEST(acs_matters_only_between_a_gpu_and_its_adapter),
		RIG_TEST(what_needs_root_says_so),
		RIG_TEST(an_unknown_link_clears_nothing),
		RIG_TEST(a_fatal_error_is_one_finding_from_counter_and_log),
		RIG_TEST(a_fatal_error_elsewhere_is_a_warning),
		RIG_TEST(both_functions_count_one_error),
		RIG_TEST(other_errors_are_judged_by_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
