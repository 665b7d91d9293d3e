/* The kernel's lines over time: latches, recoveries, maintenance and the spec. */
#include "source/kmsg/codes.h"
#include "tests/unit/judge.h"

#define GPU "0000:33:00.0"
#define CARD "0000:34:00.0"
#define XID "NVRM: Xid (PCI:0000:33:00): "
#define ACTION XID "154, GPU recovery action changed from "
#define NEEDS_RESET ACTION "0x0 (None) to 0x1 (GPU Reset Required)"
#define WAS_RESET ACTION "0x1 (GPU Reset Required) to 0x0 (None)"
#define MLX5 "mlx5_core " CARD ": f:1:(pid 0): "
#define INIT_FAILED "NVRM: GPU " GPU ": RmInitAdapter failed! (0x62:0x65:1859)"

/* Logs the line, and gives the findings of the next sweep. */
static void after_line(struct rig *rig, const char *line, const char *findings)
{
	rig_log(rig, "%s", line);
	assert_sweep(rig, findings);
}

static void log_old(struct rig *rig, int64_t age, const char *line)
{
	rig_log(rig, "%s", line);
	rig->records[rig->record_count - 1].dated = true;
	rig->records[rig->record_count - 1].uptime = rig->now.mono - age;
}

static void the_return_to_none_ends_what_a_reset_cures(void **state)
{
	struct rig *rig = *state;

	after_line(rig, NEEDS_RESET, "critical gpu_xid " GPU);
	after_line(rig, XID "119, Timeout", "critical gpu_xid " GPU);
	assert_int_equal(worst(rig)->xid, 119);
	assert_int_equal(worst(rig)->repair, REPAIR_RESET);
	after_line(rig, "NVRM: Xid (PCI:0000:43:00): 154, changed from 0x1 (x) to 0x0 (None)",
		   "critical gpu_xid " GPU);
	after_line(rig, WAS_RESET, "");
	rig_restart(rig);
	assert_sweep(rig, "");
	rig_log(rig, XID "119, Timeout");
	rig_log(rig, XID "64, Row Remapper");
	after_line(rig, WAS_RESET, "critical gpu_xid " GPU);
	assert_int_equal(worst(rig)->xid, 64);
	assert_int_equal(worst(rig)->repair, REPAIR_REPLACE);
}

static void a_record_has_its_own_time(void **state)
{
	struct rig *rig = *state;

	rig->now.mono += 30 * DAY;
	for (int day = 9; day > 0; day -= 2) {
		log_old(rig, day * DAY, XID "119, Timeout");
		log_old(rig, day * DAY, WAS_RESET);
		log_old(rig, day * DAY, INIT_FAILED);
	}
	log_old(rig, DAY, "NVRM: Xid (PCI:0000:43:00): 119, Timeout");
	log_old(rig, DAY, "NVRM: Xid (PCI:0000:53:00): 63, Row Remapper");
	log_old(rig, 50 * MINUTE, "NVRM: Xid (PCI:0000:63:00): 63, Row Remapper");
	assert_sweep(rig, "critical gpu_xid 0000:43:00.0; warning gpu_xid 0000:63:00.0");
	assert_after(rig, 11 * MINUTE, "critical gpu_xid 0000:43:00.0");
}

static void a_recovery_leaves_a_warning_unless_the_fault_keeps_returning(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 2; i++) {
		rig_log(rig, MLX5 "device's health compromised");
		after_line(rig, MLX5 "Fatal error 1 detected", "critical kernel_error " CARD);
		after_line(rig, MLX5 "health recovery succeeded", "warning kernel_error " CARD);
		assert_after(rig, HOUR, "");
		rig_restart(rig);
	}
	rig_log(rig, MLX5 "Fatal error 1 detected");
	after_line(rig, MLX5 "health recovery succeeded", "critical kernel_error " CARD);
	assert_contains(worst(rig)->message, "keeps returning");
	judge_clear(rig->memory, &code_kernel_error, NULL);
	rig_log(rig, MLX5 "Fatal error 1 detected");
	after_line(rig, MLX5 "health recovery succeeded", "warning kernel_error " CARD);
	after_line(rig, MLX5 "Fatal error 1 detected", "critical kernel_error " CARD);
}

static void a_new_probe_ends_only_a_failed_probe(void **state)
{
	struct rig *rig = *state;

	after_line(rig, "mlx5_core: probe of " CARD " failed with error -110",
		   "critical kernel_error " CARD);
	after_line(rig, "mlx5_core " CARD ": firmware version: 28.41.1000",
		   "warning kernel_error " CARD);
	rig_log(rig, MLX5 "Fatal error 5 detected");
	after_line(rig, "mlx5_core " CARD ": firmware version: 28.41.1000",
		   "critical kernel_error " CARD);
}

static void a_gpu_that_fails_to_start_twice_is_critical(void **state)
{
	struct rig *rig = *state;

	after_line(rig, INIT_FAILED, "warning gpu_driver " GPU);
	after_line(rig, INIT_FAILED, "critical gpu_driver " GPU);
	after_line(rig, INIT_FAILED, "critical gpu_driver " GPU);
	assert_false(worst(rig)->broken);
	assert_after(rig, 2 * HOUR, "critical gpu_driver " GPU);
}

static void an_announced_reset_is_no_fault_unless_it_fails(void **state)
{
	struct rig *rig = *state;

	rig_log(rig, MLX5 "PCI Sync FW Update Reset Ack. Device reset is expected.");
	after_line(rig, MLX5 "Fatal error 3 detected", "");
	after_line(rig, MLX5 "health recovery failed", "critical kernel_error " CARD);
	judge_clear(rig->memory, &code_kernel_error, NULL);
	rig_wait(rig, 2 * MINUTE);
	after_line(rig, MLX5 "Fatal error 3 detected", "critical kernel_error " CARD);
}

static void maintenance_excuses_no_broken_hardware(void **state)
{
	static const char *const rows[][2] = {
		{XID "48, DBE", "critical gpu_xid " GPU},
		{XID "79, GPU has fallen off the bus.", "critical gpu_xid " GPU},
		{XID "149, NETIR Fatal XC0", "critical gpu_xid " GPU},
		{XID "63, Row Remapper", "warning gpu_xid " GPU},
		{MLX5 "synd 0x8: unrecoverable hardware error", "critical kernel_error " CARD},
		{MLX5 "health recovery failed", "critical kernel_error " CARD},
		{"pcieport 0000:30:01.0: AER: Uncorrected (Fatal) error received: " CARD,
		 "critical pcie_errors " CARD},
		{MLX5 "Fatal error 3 detected", ""},
		{XID "145, RLW Nonfatal XC0", ""},
	};
	struct rig *rig = *state;

	for (size_t i = 0; i < COUNT(rows); i++) {
		rig->maintenance = true;
		after_line(rig, rows[i][0], rows[i][1]);
		rig->maintenance = false;
		assert_sweep(rig, rows[i][1]);
		rig_reboot(rig, MINUTE);
	}
	rig->maintenance = true;
	rig_sweep(rig, SECOND);
	rig_pci(rig, "34:00.0")->aer[AER_FATAL] = 1;
	assert_sweep(rig, "critical pcie_errors " CARD);
}

static void broken_follows_from_the_xid_alone(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, RIG_SPEC "severity: {gpu_xid: critical}");
	for (int xid = 46; xid < 180; xid++) {
		rig_log(rig, XID "%d, Fatal", xid);
		rig_sweep(rig, SECOND);
		assert_int_equal(rig->judgement.findings.count && worst(rig)->broken,
				 xid == 48 || xid == 64 || xid == 79 || xid == 95);
		judge_clear(rig->memory, &code_gpu_xid, NULL);
	}
	after_line(rig, XID "119, Timeout", "critical gpu_xid " GPU);
	after_line(rig, XID "79, GPU has fallen off the bus.", "critical gpu_xid " GPU);
	assert_true(worst(rig)->broken);
	assert_int_equal(worst(rig)->xid, 79);
	assert_int_equal(rig->judgement.raised.count, 1);
}

static void the_spec_decides_on_a_number(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(
		rig,
		"xids: {31: warning, 63: critical, 119: off}\nsxids: {12028: off}\nseverity: {gpu_xid: info}");
	after_line(rig, "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, x", "");
	after_line(rig, XID "119, Timeout", "");
	after_line(rig, XID "48, DBE", "info gpu_xid " GPU);
	after_line(rig, XID "31, Ch 1", "warning gpu_xid " GPU);
	after_line(rig, XID "63, Row Remapper", "critical gpu_xid " GPU);
	assert_after(rig, 2 * HOUR, "critical gpu_xid " GPU);
	assert_int_equal(worst(rig)->xid, 63);
	judge_clear(rig->memory, &code_gpu_xid, NULL);
	after_line(rig, XID "63, Row Remapper", "critical gpu_xid " GPU);
	assert_false(worst(rig)->broken);
	rig->spec_error = "bad";
	assert_after(rig, 2 * HOUR, "critical gpu_xid " GPU);
	rig->spec_error = NULL;
	rig_set_spec(rig, RIG_SPEC);
	assert_sweep(rig, "");
}

static void every_finding_about_a_gpu_has_its_uuid(void **state)
{
	struct rig *rig = *state;

	rig_log(rig, "NVRM: GPU at PCI:0000:33:00: GPU-71dcdf29-68ae-4b5d-8c11-0123456789ab");
	rig_log(rig, "NVRM: GPU Board Serial Number: 1650000000001");
	after_line(rig, XID "48, DBE", "critical gpu_xid " GPU);
	judge_clear(rig->memory, &code_gpu_xid, NULL);
	rig_sweep(rig, SECOND);
	rig->record_count = 0;
	rig_restart(rig);
	rig_pci(rig, "33:00.0")->fallen = true;
	assert_sweep(rig, "critical gpu_missing " GPU);
	assert_string_equal(worst(rig)->uuid, "GPU-71dcdf29-68ae-4b5d-8c11-0123456789ab");
	assert_string_equal(worst(rig)->serial, "1650000000001");
}

static void containment_counts_for_what_lies_behind_the_port(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {storage: {ports: mlx5_8, severity: warning}}");
	rig_log(rig, "pcieport 0000:12:03.0: DPC: containment event, status:0x1f01 source:0x0000");
	rig_log(rig, "pcieport 0000:32:01.0: DPC: containment event, status:0x1f01 source:0x0000");
	after_line(
		rig, "pcieport 0000:f0:01.0: DPC: containment event, status:0x1f01 source:0x0000",
		"critical pcie_errors 0000:32:01.0; warning pcie_errors 0000:12:03.0; warning pcie_errors 0000:f0:01.0");
}

/* The spec counts no GPUs, so that nothing else keeps the node out. */
static void a_pcie_fault_outlasts_the_devices_behind_it(void **state)
{
	static const char *const rows[][3] = {
		{"pcieport 0000:32:01.0: DPC: containment event", "33:00.0",
		 "critical pcie_errors 0000:32:01.0"},
		{"pcieport 0000:30:01.0: AER: Uncorrected (Fatal) error received: " GPU, "33:00.0",
		 "critical pcie_errors " GPU},
		{"pcieport 0000:32:02.0: DPC: containment event", "34:00.0",
		 "critical pcie_errors 0000:32:02.0"},
		{"pcieport 0000:30:01.0: AER: Uncorrected (Fatal) error received: " CARD, "34:00.0",
		 "critical pcie_errors " CARD},
		{"pcieport 0000:12:03.0: DPC: containment event", "15:00.0",
		 "warning pcie_errors 0000:12:03.0"},
	};

	for (size_t i = 0; i < 2 * COUNT(rows); i++) {
		const char *const *row = rows[i / 2];
		struct rig *rig = rig_create("groups: {compute: {ports: ['mlx5_[0-7]']},"
					     " storage: {ports: mlx5_8, severity: warning}}\n"
					     "gpus: {pcie: {width: 16}}");

		rig_sweep(rig, SECOND);
		rig_log(rig, "%s", row[0]);
		/* The agent may see the line before the removal, or both at once. */
		if (i % 2)
			assert_sweep(rig, row[2]);
		rig_remove(rig, row[1]);
		rig_sweep(rig, SECOND);
		assert_contains(rig_findings(rig), row[2]);
		rig_restart(rig);
		rig_wait(rig, MINUTE);
		assert_contains(rig_findings(rig), row[2]);
		rig_destroy(rig);
	}
}

static void a_count_of_fatal_errors_outlasts_its_device(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "gpus: {pcie: {width: 16}}");
	rig_pci(rig, "33:00.0")->aer[AER_FATAL] = 1;
	assert_sweep(rig, "critical pcie_errors " GPU);
	rig_remove(rig, "33:00.0");
	assert_sweep(rig, "critical pcie_errors " GPU);
	judge_clear(rig->memory, &code_pcie_errors, NULL);
	assert_sweep(rig, "");
}

static void a_spare_stands_in_for_a_card_that_a_fatal_error_removed(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {compute: {ports: ['mlx5_[0-7]'], count: 7}}");
	after_line(rig, "pcieport 0000:30:01.0: AER: Uncorrected (Fatal) error received: " CARD,
		   "warning pcie_errors " CARD);
	rig_remove(rig, "34:00.0");
	rig_sweep(rig, SECOND);
	assert_int_equal(rig->judgement.verdict, VERDICT_DEGRADED);
}

static void a_link_that_comes_up_does_not_end_a_stall_of_rdma_commands(void **state)
{
	struct rig *rig = *state;

	rig_log(rig,
		"bnxt_en " CARD ": QPLIB: bnxt_re_is_fw_stalled: FW STALL Detected. cmdq[0xe]");
	after_line(rig, "bnxt_en " CARD " eth0: NIC Link is Up, 400000 Mbps (PAM4) full duplex",
		   "critical kernel_error " CARD);
}

static void a_recovered_pcie_error_is_a_warning_though_its_count_stays(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "34:00.0")->aer[AER_FATAL] = 1;
	after_line(rig, "pcieport 0000:30:01.0: AER: Uncorrected (Fatal) error received: " CARD,
		   "critical pcie_errors " CARD);
	after_line(rig, "pcieport 0000:42:02.0: AER: device recovery successful",
		   "critical pcie_errors " CARD);
	after_line(rig, "pcieport 0000:32:02.0: AER: device recovery successful",
		   "warning pcie_errors " CARD);
	rig_restart(rig);
	assert_after(rig, HOUR, "");
	rig_pci(rig, "34:00.0")->aer[AER_FATAL] = 2;
	assert_sweep(rig, "critical pcie_errors " CARD);
}

static void a_failed_reset_after_a_fatal_error_is_the_same_finding(void **state)
{
	static const char failed[] = "pcieport 0000:32:02.0: AER: subordinate device reset failed";
	struct rig *rig = *state;

	rig_log(rig, "pcieport 0000:30:01.0: AER: Uncorrected (Fatal) error received: " CARD);
	after_line(rig, failed, "critical pcie_errors " CARD);
	judge_clear(rig->memory, &code_pcie_errors, NULL);
	after_line(rig, failed, "critical pcie_errors 0000:32:02.0");
}

static void only_a_fatal_report_of_the_firmware_counts(void **state)
{
	struct rig *rig = *state;

	rig_log(rig, "{1}[Hardware Error]:  Error 0, type: fatal");
	rig_log(rig, "{1}[Hardware Error]:  Error 1, type: corrected");
	after_line(rig, "{1}[Hardware Error]:   device_id: " CARD, "");
	after_line(rig, "{2}[Hardware Error]:  Error 0, type: fatal", "");
	after_line(rig, "{2}[Hardware Error]:   device_id: " CARD, "critical pcie_errors " CARD);
}

static void only_virtual_functions_are_passed_over(void **state)
{
	struct rig *rig = *state;

	after_line(rig, "mlx5_core 0000:34:01.2: Fatal error 1 detected", "");
	after_line(rig, "mlx5_core 0000:35:02.0: Fatal error 1 detected", "");
	after_line(rig, "nvidia: probe of 0000:33:01.0 failed with error -1", "");
	after_line(rig, "bnxt_en 0000:f1:00.0 eth9: Firmware reset aborted",
		   "warning kernel_error 0000:f1:00.0");
	judge_clear(rig->memory, &code_kernel_error, NULL);
	after_line(rig, "NVRM: Xid (PCI:0000:34:1c): 48, DBE", "critical gpu_xid 0000:34:1c.0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_return_to_none_ends_what_a_reset_cures),
		RIG_TEST(a_record_has_its_own_time),
		RIG_TEST(a_recovery_leaves_a_warning_unless_the_fault_keeps_returning),
		RIG_TEST(a_new_probe_ends_only_a_failed_probe),
		RIG_TEST(a_gpu_that_fails_to_start_twice_is_critical),
		RIG_TEST(an_announced_reset_is_no_fault_unless_it_fails),
		RIG_TEST(maintenance_excuses_no_broken_hardware),
		RIG_TEST(broken_follows_from_the_xid_alone),
		RIG_TEST(the_spec_decides_on_a_number),
		RIG_TEST(every_finding_about_a_gpu_has_its_uuid),
		RIG_TEST(containment_counts_for_what_lies_behind_the_port),
		cmocka_unit_test(a_pcie_fault_outlasts_the_devices_behind_it),
		RIG_TEST(a_count_of_fatal_errors_outlasts_its_device),
		RIG_TEST(a_spare_stands_in_for_a_card_that_a_fatal_error_removed),
		RIG_TEST(a_link_that_comes_up_does_not_end_a_stall_of_rdma_commands),
		RIG_TEST(a_recovered_pcie_error_is_a_warning_though_its_count_stays),
		RIG_TEST(a_failed_reset_after_a_fatal_error_is_the_same_finding),
		RIG_TEST(only_a_fatal_report_of_the_firmware_counts),
		RIG_TEST(only_virtual_functions_are_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
