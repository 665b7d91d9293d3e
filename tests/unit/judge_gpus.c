/* The rules about GPUs, on the rig's clock. */
#include "tests/unit/judge.h"

#include <string.h>

#include "source/gpu/codes.h"
#include "source/gpu/gpu.h"

#define A "0000:13:00.0"
#define B "0000:23:00.0"
#define ASKING_SPEC "gpus: {count: 8, nvlinks: 18}"
#define GPU_TEST(name) cmocka_unit_test_setup_teardown(name, setup, rig_teardown)

static struct gpu gpus[2], *const a = &gpus[0], *const b = &gpus[1];
static struct gpu_reading reading;

static void set_links(struct gpu *gpu, enum nvlink_state state)
{
	for (int i = 0; i < gpu->nvlink_count; i++)
		gpu->nvlinks[i].state = state;
}

static void make_healthy(struct gpu *gpu, const char *pci, const char *serial)
{
	gpu_init(gpu, pci);
	TEXT_SET(gpu->serial, serial);
	TEXT_FORMAT(gpu->uuid, "GPU-%s", serial);
	TEXT_SET(gpu->model, "NVIDIA H100 80GB HBM3");
	gpu->mig = gpu->recovery_action = gpu->ecc_corrected = gpu->ecc_uncorrected = 0;
	gpu->remap_failed = gpu->remap_pending = gpu->clock_reasons = gpu->utilization = 0;
	gpu->fabric_status = gpu->pcie_replays = 0;
	gpu->persistence = 1;
	gpu->energy = 1000000;
	gpu->temperature_margin = 50;
	gpu->pcie_generation = gpu->pcie_max_generation = 5;
	gpu->fabric_state = GPU_FABRIC_COMPLETED;
	gpu->fabric_health = 0x1aa;
	gpu->nvlink_count = 18;
	set_links(gpu, NVLINK_ACTIVE);
	for (int i = 0; i < gpu->nvlink_count; i++)
		memset(gpu->nvlinks[i].counters, 0, sizeof gpu->nvlinks[i].counters);
}

/* Reads the GPUs every 30 s for that long, and at least once. */
static const char *after(struct rig *rig, int64_t duration)
{
	do {
		reading.read_at = rig->now.mono + 30 * SECOND;
		rig_sweep(rig, 30 * SECOND);
	} while ((duration -= 30 * SECOND) > 0);
	return rig_findings(rig);
}

#define assert_next(rig, expected) assert_string_equal(after((rig), 0), (expected))
#define assert_later(rig, time, expected) assert_string_equal(after((rig), (time)), (expected))

static int setup(void **state)
{
	struct rig *rig = *state = rig_create(RIG_SPEC);

	make_healthy(a, A, "one");
	make_healthy(b, B, "two");
	reading = (struct gpu_reading){.gpus = gpus, .count = COUNT(gpus)};
	rig->readings[SOURCE_GPU] = &reading;
	/* The rig's other GPUs are another vendor's, which NVML does not list. */
	for (size_t i = 0; i < RIG_FUNCTIONS; i++)
		if (rig->node.pci[i].kind == PCI_GPU &&
		    !gpu_find(&reading, rig->node.pci[i].address))
			rig->node.pci[i].vendor = 0x8086;
	after(rig, 0);
	return 0;
}

static void a_busy_healthy_node_has_no_finding_and_stores_nothing(void **state)
{
	struct rig *rig = *state;
	unsigned stores = rig->stores;

	a->clock_reasons = GPU_CLOCK_POWER_CAP;
	a->utilization = 100;
	b->pcie_generation = 1;
	set_links(b, NVLINK_ASLEEP);
	for (int i = 0; i < 120; i++) {
		a->energy += 21000000;
		a->pcie_replays += 2;
		assert_next(rig, "");
	}
	assert_int_equal(rig->stores, stores);
}

static void slowdown_is_critical_once_it_lasts_also_across_a_restart(void **state)
{
	struct rig *rig = *state;

	a->clock_reasons = GPU_CLOCK_HW_SLOWDOWN;
	assert_next(rig, "warning gpu_throttled " A);
	a->clock_reasons = 0;
	assert_later(rig, 20 * MINUTE, "");
	a->clock_reasons = GPU_CLOCK_HW_SLOWDOWN | GPU_CLOCK_POWER_BRAKE;
	assert_later(rig, 5 * MINUTE, "warning gpu_throttled " A);
	rig_restart(rig);
	assert_later(rig, 2 * MINUTE, "critical gpu_throttled " A);
	assert_false(worst(rig)->broken);
	rig_reboot(rig, 20 * MINUTE);
	assert_next(rig, "critical gpu_throttled " A);
	after(rig, 10 * MINUTE);
	a->clock_reasons = 0;
	assert_later(rig, 4 * MINUTE, "critical gpu_throttled " A);
	assert_later(rig, 2 * MINUTE, "warning gpu_throttled " A);
	assert_later(rig, 5 * MINUTE, "");
}

static void heat_is_only_a_warning(void **state)
{
	struct rig *rig = *state;

	a->clock_reasons = GPU_CLOCK_SW_THERMAL;
	assert_later(rig, 5 * MINUTE, "");
	assert_later(rig, HOUR, "warning gpu_throttled " A);
	a->clock_reasons = 0;
	b->memory_temperature_limit = 95;
	b->memory_temperature = 91;
	assert_later(rig, 6 * MINUTE, "warning gpu_temperature " B);
	b->memory_temperature = 88;
	assert_next(rig, "warning gpu_temperature " B);
	b->memory_temperature = 80;
	assert_next(rig, "");
}

static void worn_memory_stays_until_the_card_is_replaced(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, NULL);
	a->remap_failed = 1;
	assert_next(rig, "critical gpu_remap " A);
	assert_true(worst(rig)->broken && worst(rig)->repair == REPAIR_REPLACE);
	a->mig = 1;
	a->remap_failed = UNSUPPORTED;
	rig_reboot(rig, MINUTE);
	assert_next(rig, "critical gpu_remap " A);
	reading.count = 0;
	assert_non_null(strstr(after(rig, 0), "critical gpu_remap " A));
	reading.count = COUNT(gpus);
	rig_log(rig, "NVRM: Xid (PCI:0000:13:00): 79, GPU has fallen off the bus.");
	assert_next(rig, "critical gpu_remap " A "; critical gpu_xid " A);
	make_healthy(a, A, "three");
	a->remap_failed = UNSUPPORTED;
	assert_next(rig, "");

	b->pages_corrected = 60;
	b->pages_uncorrected = 2;
	assert_next(rig, "");
	b->pages_uncorrected++;
	assert_next(rig, "critical gpu_remap " B);
}

static void a_reset_ends_only_the_xids_that_it_cures(void **state)
{
	struct rig *rig = *state;

	rig_log(rig, "NVRM: Xid (PCI:0000:13:00): 119, Timeout");
	rig_log(rig, "NVRM: Xid (PCI:0000:23:00): 64, failure");
	assert_later(rig, MINUTE, "critical gpu_xid " A "; critical gpu_xid " B);
	/* Without persistence mode the energy starts again whenever the GPU was idle. */
	a->persistence = 0;
	a->energy = 10000;
	assert_next(rig, "critical gpu_xid " A "; critical gpu_xid " B);
	a->persistence = 1;
	a->energy = b->energy = 100;
	assert_next(rig, "critical gpu_xid " B);
	/* This one may have come after the reset. */
	a->energy = 1;
	rig->now.mono += SECOND;
	rig_log(rig, "NVRM: Xid (PCI:0000:13:00): 119, Timeout");
	assert_next(rig, "critical gpu_xid " A "; critical gpu_xid " B);
}

static void a_reset_shows_on_a_driver_that_names_no_action(void **state)
{
	struct rig *rig = *state;

	a->persistence = 0;
	a->recovery_action = UNSUPPORTED;
	a->reset_required = true;
	rig_log(rig, "NVRM: Xid (PCI:0000:13:00): 119, Timeout");
	assert_later(rig, MINUTE, "critical gpu_needs_reset " A "; critical gpu_xid " A);
	a->reset_required = false;
	assert_next(rig, "");
}

static void the_driver_names_the_repair(void **state)
{
	struct rig *rig = *state;

	a->recovery_action = GPU_RECOVERY_DRAIN_P2P;
	assert_next(rig, "warning gpu_needs_reset " A);
	a->recovery_action = GPU_RECOVERY_REBOOT;
	assert_next(rig, "critical gpu_needs_reset " A);
	assert_true(worst(rig)->repair == REPAIR_REBOOT && !worst(rig)->broken);
	a->recovery_action = UNKNOWN;
	assert_next(rig, "critical gpu_needs_reset " A);
	rig_reboot(rig, MINUTE);
	assert_next(rig, "");
	b->state = GPU_FAILED;
	b->reset_required = true;
	assert_next(rig, "critical gpu_needs_reset " B);
}

static void links_are_critical_only_where_the_spec_asks(void **state)
{
	struct rig *rig = *state;

	a->nvlinks[3].state = NVLINK_INACTIVE;
	assert_next(rig, "warning nvlink_down " A);
	b->nvlinks[7].counters[NVLINK_CRC] += 100000;
	assert_next(rig, "warning nvlink_down " A "; warning nvlink_errors " B);
	rig_set_spec(rig, ASKING_SPEC);
	assert_later(rig, HOUR, "critical nvlink_down " A "; critical nvlink_errors " B);
	assert_non_null(strstr(rig->judgement.findings.items[1].message, "link 7"));
	a->nvlinks[3].state = UNKNOWN;
	judge_clear(rig->memory, &code_nvlink_errors, B);
	assert_next(rig, "critical nvlink_down " A "; warning unreadable " A);
	a->nvlinks[3].state = NVLINK_ASLEEP;
	assert_next(rig, "");
}

static void links_may_train_after_a_boot_or_a_reset(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, ASKING_SPEC);
	set_links(a, NVLINK_INACTIVE);
	a->fabric_state = GPU_FABRIC_IN_PROGRESS;
	a->energy = 1;
	assert_later(rig, MINUTE, "");
	set_links(a, NVLINK_ACTIVE);
	a->nvlinks[0].counters[NVLINK_CRC] = 100000;
	a->fabric_state = GPU_FABRIC_COMPLETED;
	assert_later(rig, MINUTE, "");

	rig_reboot(rig, MINUTE);
	set_links(a, NVLINK_INACTIVE);
	a->fabric_state = GPU_FABRIC_NOT_STARTED;
	assert_later(rig, 10 * MINUTE, "");
	assert_later(rig, 5 * MINUTE, "critical nvlink_down " A "; warning gpu_fabric " A);
}

static void links_may_train_after_a_driver_upgrade(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, ASKING_SPEC);
	rig->snapshot.readings[SOURCE_GPU].state = READING_UNREADABLE;
	assert_next(rig, "warning unreadable gpu");
	rig->snapshot.readings[SOURCE_GPU].state = READING_CURRENT;
	a->persistence = 0;
	a->fabric_state = GPU_FABRIC_IN_PROGRESS;
	set_links(a, NVLINK_INACTIVE);
	assert_later(rig, MINUTE, "");
	assert_true(rig->judgement.incomplete);
	assert_later(rig, 2 * MINUTE, "critical nvlink_down " A "; warning gpu_fabric " A);
	assert_false(rig->judgement.incomplete);
}

static void starting_an_idle_gpu_is_no_slowdown(void **state)
{
	struct rig *rig = *state;

	a->persistence = 0;
	a->clock_reasons = GPU_CLOCK_HW_SLOWDOWN;
	assert_later(rig, 20 * MINUTE, "");
	a->clock_reasons |= GPU_CLOCK_POWER_BRAKE;
	assert_later(rig, 20 * MINUTE, "critical gpu_throttled " A);
}

static void a_direct_link_to_a_gpu_under_mig_is_no_fault(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, ASKING_SPEC);
	a->fabric_state = b->fabric_state = UNSUPPORTED;
	b->mig = 1;
	set_links(b, NVLINK_INACTIVE);
	a->nvlinks[0].state = NVLINK_INACTIVE;
	assert_next(rig, "");
	a->fabric_state = GPU_FABRIC_COMPLETED;
	assert_next(rig, "critical nvlink_down " A);
}

static void the_fabrics_mask_is_read_by_its_fields(void **state)
{
	struct rig *rig = *state;

	a->fabric_health = 0x1a9; /* degraded bandwidth */
	assert_next(rig, "warning gpu_fabric " A);
	a->fabric_summary = GPU_FABRIC_UNHEALTHY;
	a->fabric_health = 0x16a; /* recovering from a timeout */
	assert_next(rig, "warning gpu_fabric " A);
	a->fabric_health = 0x21aa; /* no partition is assigned */
	assert_next(rig, "warning gpu_fabric " A);
	a->fabric_health = 0x4aa; /* in no partition */
	assert_next(rig, "warning gpu_fabric " A);
	a->fabric_health = 0x19a; /* unhealthy routes */
	assert_next(rig, "critical gpu_fabric " A);
	a->fabric_state = GPU_FABRIC_IN_PROGRESS;
	assert_next(rig, "critical gpu_fabric " A);
	a->fabric_state = GPU_FABRIC_COMPLETED;
	a->fabric_summary = UNSUPPORTED;
	a->fabric_health = 0;
	a->fabric_status = 3; /* unsupported, as when the GPU is degraded */
	assert_next(rig, "critical gpu_fabric " A);
	a->fabric_status = 0;
	a->fabric_health = 0x11aa;
	assert_next(rig, "");
}

static void growth_and_a_slow_link_under_load_are_warnings(void **state)
{
	struct rig *rig = *state;

	a->ecc_corrected += 1000;
	b->pcie_replays += 1000;
	assert_next(rig, "warning gpu_ecc " A "; warning pcie_errors " B);
	assert_false(worst(rig)->broken);
	assert_later(rig, 7 * MINUTE, "");
	a->pcie_generation = 3;
	a->utilization = 100;
	assert_later(rig, MINUTE, "");
	assert_next(rig, "warning pcie_speed " A);
	a->utilization = 0;
	assert_next(rig, "warning pcie_speed " A);
	a->pcie_generation = 5;
	assert_next(rig, "");
}

static void a_silent_gpu_keeps_its_findings_and_its_names(void **state)
{
	struct rig *rig = *state;

	a->remap_pending = 1;
	rig_set_spec(rig, "severity: {gpu_remap: critical}");
	assert_next(rig, "critical gpu_remap " A);
	rig_set_spec(rig, RIG_SPEC);
	assert_next(rig, "warning gpu_remap " A);
	gpu_init(a, A);
	a->state = GPU_TIMED_OUT;
	a->timeouts = 2;
	assert_next(rig, "warning gpu_remap " A "; warning unreadable " A);
	a->timeouts++;
	assert_next(rig, "critical device_unresponsive " A "; warning gpu_remap " A);
	assert_string_equal(worst(rig)->uuid, "GPU-one");
	TEXT_SET(rig_pci(rig, A)->driver, "vfio-pci");
	assert_next(rig, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		GPU_TEST(a_busy_healthy_node_has_no_finding_and_stores_nothing),
		GPU_TEST(slowdown_is_critical_once_it_lasts_also_across_a_restart),
		GPU_TEST(heat_is_only_a_warning),
		GPU_TEST(worn_memory_stays_until_the_card_is_replaced),
		GPU_TEST(a_reset_ends_only_the_xids_that_it_cures),
		GPU_TEST(a_reset_shows_on_a_driver_that_names_no_action),
		GPU_TEST(the_driver_names_the_repair),
		GPU_TEST(links_are_critical_only_where_the_spec_asks),
		GPU_TEST(links_may_train_after_a_boot_or_a_reset),
		GPU_TEST(links_may_train_after_a_driver_upgrade),
		GPU_TEST(starting_an_idle_gpu_is_no_slowdown),
		GPU_TEST(a_direct_link_to_a_gpu_under_mig_is_no_fault),
		GPU_TEST(the_fabrics_mask_is_read_by_its_fields),
		GPU_TEST(growth_and_a_slow_link_under_load_are_warnings),
		GPU_TEST(a_silent_gpu_keeps_its_findings_and_its_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
