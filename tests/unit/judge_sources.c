/* A failing source affects no other: which findings stay open, and when it is a warning. */
#include "tests/unit/judge.h"

#include "source/source.h"

static void set_reading(struct rig *rig, enum source_id source, enum reading_state state)
{
	rig->snapshot.readings[source].state = state;
	TEXT_SET(rig->snapshot.readings[source].why, "a read hangs");
}

static void a_late_source_keeps_its_findings_and_hides_no_others(void **state)
{
	struct rig *rig = *state;

	rig->modules[0].loaded = false;
	rig_link(rig, 1, false);
	rig_sweep(rig, SECOND);
	rig->modules[0].loaded = true;
	set_reading(rig, SOURCE_KMOD, READING_LATE);
	rig_link(rig, 1, true);
	rig_link(rig, 2, false);
	rig_restart(rig);
	rig_sweep(rig, SECOND);
	assert_contains(rig_findings(rig), "critical link_down mlx5_2:1; critical module_missing");
	assert_contains(rig_findings(rig), "warning unreadable kmod");
	assert_int_equal(rig->judgement.findings.count, 3);
	set_reading(rig, SOURCE_KMOD, READING_CURRENT);
	assert_sweep(rig, "critical link_down mlx5_2:1");
}

static void a_pending_source_is_no_warning(void **state)
{
	struct rig *rig = *state;

	rig->modules[0].loaded = false;
	set_reading(rig, SOURCE_KMOD, READING_PENDING);
	assert_sweep(rig, "");
}

static void a_source_is_a_warning_if_it_is_asked_about_or_was_read(void **state)
{
	struct rig *rig = *state;

	set_reading(rig, SOURCE_KMOD, READING_UNREADABLE);
	assert_sweep(rig, "warning unreadable kmod");
	assert_int_equal(rig->judgement.verdict, VERDICT_DEGRADED);
	rig_set_spec(rig, "gpus: {count: 8}");
	assert_sweep(rig, "");
	assert_string_equal(rig->judgement.reason, "a read hangs");

	set_reading(rig, SOURCE_KMOD, READING_CURRENT);
	assert_sweep(rig, "");
	set_reading(rig, SOURCE_KMOD, READING_UNREADABLE);
	rig_restart(rig);
	assert_sweep(rig, "warning unreadable kmod");
	assert_int_equal(judge_clear(rig->memory, &code_unreadable, "kmod"), 1);
	assert_sweep(rig, "");
}

/* The log and the PCIe counters both raise pcie_errors, and the finding's holders are stored. */
static void a_shared_code_is_kept_only_by_a_source_that_holds_it(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "0000:44:00.0")->aer[AER_FATAL] = 1;
	assert_sweep(rig, "critical pcie_errors 0000:44:00.0");
	assert_int_equal(worst(rig)->sources, SOURCE_BIT(SOURCE_PCIE));
	rig_pci(rig, "0000:44:00.0")->aer[AER_FATAL] = 0;
	set_reading(rig, SOURCE_KMOD, READING_LATE);
	set_reading(rig, SOURCE_PCIE, READING_LATE);
	rig_restart(rig);
	assert_sweep(rig, "critical pcie_errors 0000:44:00.0; warning unreadable kmod; "
			  "warning unreadable pcie");
	assert_int_equal(worst(rig)->sources, SOURCE_BIT(SOURCE_PCIE));
	set_reading(rig, SOURCE_PCIE, READING_CURRENT);
	assert_sweep(rig, "warning unreadable kmod");
}

static void without_the_devices_the_link_of_a_port_stays_open(void **state)
{
	struct rig *rig = *state;

	rig_pci(rig, "0000:44:00.0")->width = 8;
	assert_sweep(rig, "critical pcie_width 0000:44:00.0");
	TEXT_SET(rig->snapshot.unreadable, "no list");
	for (size_t i = 0; i < RIG_DEVICES; i++)
		rig->device_gone[i] = true;
	TEXT_SET(rig_pci(rig, "0000:53:00.0")->hung_file, "config");
	assert_sweep(rig, "critical pcie_width 0000:44:00.0; "
			  "critical device_unresponsive 0000:53:00.0; warning unreadable rdma");
}

static void without_the_devices_a_fault_that_a_spare_covers_stays_a_warning(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {a: {ports: 'mlx5_[0-7]', count: 7}}");
	rig_pci(rig, "0000:44:00.0")->width = 8;
	assert_sweep(rig, "warning pcie_width 0000:44:00.0");
	TEXT_SET(rig->snapshot.unreadable, "no list");
	assert_sweep(rig, "warning pcie_width 0000:44:00.0; warning unreadable rdma");
}

static void a_finding_stored_without_holders_stays_until_its_source_is_read(void **state)
{
	struct rig *rig = *state;
	json_t *json = json_pack("{s:i, s:[{s:{s:s, s:s, s:s}}, {s:{s:s, s:s, s:s}}]}", "version",
				 1, "open", "finding", "code", "module_missing", "severity",
				 "critical", "subject", "gdrdrv", "finding", "code", "gpu_missing",
				 "severity", "critical", "subject", "gpus");

	judge_memory_destroy(rig->memory);
	rig->memory = judge_memory_from_json(json, NULL);
	json_decref(json);
	assert_non_null(rig->memory);
	set_reading(rig, SOURCE_KMOD, READING_PENDING);
	set_reading(rig, SOURCE_PCIE, READING_PENDING);
	assert_sweep(rig, "critical module_missing gdrdrv; critical gpu_missing gpus");
	set_reading(rig, SOURCE_PCIE, READING_CURRENT);
	set_reading(rig, SOURCE_KMOD, READING_CURRENT);
	assert_sweep(rig, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_late_source_keeps_its_findings_and_hides_no_others),
		RIG_TEST(a_pending_source_is_no_warning),
		RIG_TEST(a_source_is_a_warning_if_it_is_asked_about_or_was_read),
		RIG_TEST(a_shared_code_is_kept_only_by_a_source_that_holds_it),
		RIG_TEST(without_the_devices_the_link_of_a_port_stays_open),
		RIG_TEST(without_the_devices_a_fault_that_a_spare_covers_stays_a_warning),
		RIG_TEST(a_finding_stored_without_holders_stays_until_its_source_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
