/* Open findings, the kernel log, reports, and the stored form of the memory. */
#include "source/kmsg/codes.h"
#include "source/rdma/codes.h"
#include "tests/unit/judge.h"

#include "source/report/report.h"

#include <errno.h>
#include <string.h>

static void a_finding_is_raised_once_and_cleared_once(void **state)
{
	struct rig *rig = *state;
	int64_t since;

	rig_link(rig, 1, false);
	rig_sweep(rig, SECOND);
	since = rig->now.wall;
	rig_restart(rig);
	assert_after(rig, MINUTE, "critical link_down mlx5_1:1");
	assert_int_equal(worst(rig)->since, since);
	assert_int_equal(judge_clear(rig->memory, &code_link_down, NULL), 1);
	assert_sweep(rig, "critical link_down mlx5_1:1");
	assert_int_equal(rig->raised, 1);
	rig_set_spec(rig, RIG_SPEC "severity: {link_down: warning}");
	rig_sweep(rig, SECOND);
	assert_int_equal(rig->raised, 2);
	rig_link(rig, 1, true);
	assert_sweep(rig, "");
	assert_int_equal(rig->cleared, 1);
}

static void an_unknown_reading_clears_nothing(void **state)
{
	struct rig *rig = *state;

	rig->node.ports[1].rate_gbps = 100;
	rig_sweep(rig, SECOND);
	rig->node.ports[1].rate_gbps = UNKNOWN;
	assert_sweep(rig, "critical rate_low mlx5_1:1; warning unreadable mlx5_1:1");
	TEXT_SET(rig->node.devices[1].hung_file, "rate");
	assert_sweep(rig, "critical rate_low mlx5_1:1; critical device_unresponsive mlx5_1:1");
	rig->node.devices[1].hung_file[0] = '\0';
	rig->spec_error = "bad";
	rig_sweep(rig, SECOND);
	assert_contains(rig_findings(rig), "critical rate_low");
	rig->spec_error = NULL;
	TEXT_SET(rig->snapshot.unreadable, "no sys");
	rig_sweep(rig, SECOND);
	assert_contains(rig_findings(rig), "critical rate_low");
	rig->snapshot.unreadable[0] = '\0';
	rig_set_spec(rig, "groups: {compute: {ports: mlx5_1}}");
	assert_sweep(rig, "");
}

static void an_unknown_state_keeps_a_short_group_short(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, "groups: {a: {ports: 'mlx5_[0-7]', count: 8}}");
	rig_link(rig, 1, false);
	rig_sweep(rig, SECOND);
	rig->node.ports[1].state_id = rig->node.ports[1].phys_state_id = UNKNOWN;
	assert_sweep(rig, "critical port_count a; warning unreadable mlx5_1:1");
}

static void a_vanished_device_is_recalled_with_its_jobs(void **state)
{
	struct rig *rig = *state;

	TEXT_SET(rig->node.devices[4].jobs, "slurm:7");
	rig->node.ports[4].far_end = (struct far_end){"leaf1", "", "swp4"};
	rig_sweep(rig, SECOND);
	rig_remove(rig, "54:00.0");
	rig_sweep(rig, SECOND);
	rig_restart(rig);
	assert_after(rig, HOUR, "critical port_missing mlx5_4:1");
	assert_string_equal(worst(rig)->pci, "0000:54:00.0");
	assert_string_equal(worst(rig)->serial, "SN4");
	assert_string_equal(worst(rig)->far_end.name, "leaf1");
	assert_string_equal(worst(rig)->jobs, "slurm:7");
}

static void a_job_that_ended_long_ago_is_not_named(void **state)
{
	struct rig *rig = *state;

	TEXT_SET(rig->node.devices[4].jobs, "slurm:7");
	rig_sweep(rig, SECOND);
	rig->node.devices[4].jobs[0] = '\0';
	rig_wait(rig, 2 * MINUTE);
	rig_link(rig, 4, false);
	rig_sweep(rig, SECOND);
	assert_string_equal(worst(rig)->jobs, "");
}

static void an_idle_node_stores_nothing(void **state)
{
	struct rig *rig = *state;

	rig_count(rig, 1, "link_downed", 255);
	rig_sweep(rig, SECOND);
	for (int i = 0; i < 100; i++) {
		rig_count(rig, 0, "rx_corrected_bits_phy", 1000);
		rig_count(rig, 0, "port_rcv_data", 1000);
		rig_log(rig, "audit: nothing of ours");
		rig_sweep(rig, 10 * SECOND);
	}
	assert_int_equal(rig->stores, 1);
}

static void boot_grace_follows_the_uptime(void **state)
{
	struct rig *rig = *state;

	rig_reboot(rig, MINUTE);
	rig_link(rig, 0, false);
	assert_sweep(rig, "critical link_down mlx5_0:1");
	assert_true(rig->judgement.in_boot_grace);
	rig_wait(rig, 15 * MINUTE);
	assert_false(rig->judgement.in_boot_grace);
}

static void a_kernel_error_latches_until_a_reboot_or_a_clear(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, NULL);
	rig_log(rig, "mlx5_core 0000:34:00.0: device's health compromised");
	rig_log(rig, "mlx5_core 0000:34:00.0: TX timeout detected");
	assert_oneshot(rig, "warning kernel_error 0000:34:00.0");
	assert_contains(worst(rig)->action, "ripstop status");
	assert_after(rig, 2 * HOUR, "critical kernel_error 0000:34:00.0");
	assert_string_equal(worst(rig)->affects, "mlx5_2 0000:33:00.0");
	assert_contains(worst(rig)->clears, "reboot");
	judge_clear(rig->memory, &code_kernel_error, NULL);
	assert_sweep(rig, "");
	rig_restart(rig);
	assert_sweep(rig, "");
	rig_log(rig, "NVRM: Xid (PCI:0000:33:00): 79, pid=1");
	assert_sweep(rig, "critical gpu_xid 0000:33:00.0");
	rig_reboot(rig, MINUTE);
	rig_log(rig, "NVRM: Xid (PCI:0000:43:00): 63, pid=1");
	assert_sweep(rig, "warning gpu_xid 0000:43:00.0");
	assert_after(rig, HOUR, "");
}

static void a_kernel_error_belongs_to_its_card(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, RIG_SPEC "ignore: [mlx5_0]");
	rig_log(rig, "mlx5_core 0000:14:00.0: device's health compromised");
	rig_log(rig, "mlx5_core 0000:24:00.5: device's health compromised");
	assert_sweep(rig, "");
	rig_log(rig, "mlx5_core 0000:15:00.1: device's health compromised");
	rig_log(rig, "mlx5_core 0000:15:00.0: device's health compromised");
	assert_sweep(rig, "warning kernel_error 0000:15:00.1");
	assert_string_equal(worst(rig)->group, "storage");
	TEXT_SET(rig->node.devices[RIG_STORAGE].serial, "NEW");
	TEXT_SET(rig->node.devices[RIG_TWIN].serial, "NEW");
	assert_sweep(rig, "");
	rig_remove(rig, "15:00.0");
	rig_remove(rig, "15:00.1");
	rig_log(rig, "mlx5_core 0000:15:00.0: device's health compromised");
	assert_sweep(rig, "warning kernel_error 0000:15:00.0; warning port_missing mlx5_8:1");
}

static void a_report_lives_for_its_time(void **state)
{
	struct rig *rig = *state;

	assert_int_equal(report_raise(rig->memory, "nhc", SEVERITY_CRITICAL, "disk\033 full",
				      10 * MINUTE, NULL),
			 0);
	assert_after(rig, 8 * MINUTE, "critical reported nhc");
	assert_string_equal(worst(rig)->message, "disk? full");
	report_raise(rig->memory, "nhc", SEVERITY_CRITICAL, "still", 10 * MINUTE, NULL);
	report_raise(rig->memory, "ecc", SEVERITY_WARNING, "for good", 0, NULL);
	rig_wait(rig, 2 * MINUTE);
	rig_reboot(rig, 5 * MINUTE);
	assert_after(rig, 2 * MINUTE, "critical reported nhc; warning reported ecc");
	assert_after(rig, 2 * MINUTE, "warning reported ecc");
	assert_int_equal(rig->raised, 2);
	report_end(rig->memory, "ecc", NULL);
	assert_sweep(rig, "");
}

static void reports_have_limits(void **state)
{
	struct rig *rig = *state;
	char name[NAME_SIZE];

	assert_int_equal(report_raise(rig->memory, "a b", SEVERITY_INFO, "m", 0, NULL), -1);
	assert_int_equal(report_raise(rig->memory, "a", SEVERITY_INFO, "", 0, NULL), -1);
	assert_int_equal(report_end(rig->memory, "", NULL), -1);
	assert_int_equal(errno, EINVAL);
	for (int i = 0; i <= MAX_REPORTS; i++) {
		TEXT_FORMAT(name, "check%d", i);
		assert_int_equal(report_raise(rig->memory, name, SEVERITY_INFO, "m", 0, NULL),
				 i < MAX_REPORTS ? 0 : -1);
	}
	assert_int_equal(errno, ENOSPC);
	assert_int_equal(report_raise(rig->memory, "check0", SEVERITY_INFO, "m", 0, NULL), 0);
}

static void the_stored_form_loses_nothing(void **state)
{
	struct rig *rig = *state;
	json_t *before, *after;

	rig_counter(rig, 1, "rx_crc_errors_phy")->value = UINT64_MAX - 5000;
	rig_sweep(rig, SECOND);
	rig_count(rig, 1, "rx_crc_errors_phy", 1000);
	rig_link(rig, 2, false);
	rig_log(rig, "NVRM: Xid (PCI:0000:33:00): 79, name=\xff");
	report_raise(rig->memory, "nhc", SEVERITY_INFO, "note", HOUR, NULL);
	rig_sweep(rig, SECOND);
	before = judge_memory_to_json(rig->memory);
	rig_restart(rig);
	after = judge_memory_to_json(rig->memory);
	assert_true(json_equal(before, after));
	json_decref(before);
	json_decref(after);
	rig_sweep(rig, SECOND);
	assert_int_equal(rig->judgement.findings.count, 4);
	assert_int_equal(rig->judgement.raised.count + rig->judgement.cleared.count, 0);
}

static void a_newer_or_damaged_memory_is_refused(void **state)
{
	static const char *const texts[] = {
		"{\"version\": 2}",
		"[]",
		"{\"version\": 1, \"clock\": \"late\"}",
		"{\"version\": 1, \"ports\": [{\"meters\": [{}, 3]}]}",
		"{\"version\": 1, \"latches\": [{\"code\": 7}]}",
	};

	for (size_t i = 0; i < COUNT(texts); i++) {
		json_t *json = json_loads(texts[i], 0, NULL);

		assert_null(judge_memory_from_json(json, NULL));
		assert_int_equal(errno, i ? EINVAL : ENOTSUP);
		json_decref(json);
	}
}

static json_t *first_of(json_t *json, const char *key)
{
	return json_array_get(json_object_get(json, key), 0);
}

static void load(struct rig *rig, json_t *json)
{
	judge_memory_destroy(rig->memory);
	rig->memory = judge_memory_from_json(json, NULL);
	assert_non_null(rig->memory);
	json_decref(json);
}

static void assert_stored(struct rig *rig, const char *part, bool expected)
{
	struct judge_memory *copy = judge_memory_copy(rig->memory);
	json_t *json = judge_memory_to_json(copy);
	struct buf text = {0};

	buf_json(&text, json);
	if ((strstr(buf_text(&text), part) != NULL) != expected)
		fail_msg("%s is %s %s", part, expected ? "not in" : "in", buf_text(&text));
	buf_free(&text);
	judge_memory_destroy(copy);
	load(rig, json);
}

static void what_a_later_release_stored_is_kept(void **state)
{
	static const char *const kept[] = {
		"new_latch", "new_finding", "new_severity", "new_list",
		"in_latch",  "in_finding",  "in_port",	    "in_report",
	};
	struct rig *rig = *state;
	json_t *json;

	rig_log(rig, "NVRM: Xid (PCI:0000:33:00): 79, pid=1");
	report_raise(rig->memory, "nhc", SEVERITY_INFO, "note", 0, NULL);
	rig_sweep(rig, SECOND);
	json = judge_memory_to_json(rig->memory);
	json_object_set_new(json, "new_list", json_pack("[i]", 1));
	json_object_set_new(first_of(json, "latches"), "in_latch", json_true());
	json_object_set_new(first_of(json, "latches"), "repair", json_string("new_repair"));
	json_object_set_new(json_object_get(first_of(json, "open"), "finding"), "in_finding",
			    json_true());
	json_object_set_new(first_of(json, "ports"), "in_port", json_object());
	json_object_set_new(first_of(json, "reports"), "in_report", json_true());
	json_array_insert_new(json_object_get(json, "latches"), 0,
			      json_pack("{s:s}", "code", "new_latch"));
	json_array_insert_new(json_object_get(json, "open"), 0,
			      json_pack("{s:{s:s}}", "finding", "code", "new_finding"));
	json_array_append_new(json_object_get(json, "reports"),
			      json_pack("{s:s}", "severity", "new_severity"));
	load(rig, json);
	assert_int_equal(judge_memory_unknown(rig->memory), 1);
	for (size_t i = 0; i < COUNT(kept); i++) {
		assert_sweep(rig, "critical gpu_xid 0000:33:00.0; info reported nhc");
		assert_int_equal(worst(rig)->repair, REPAIR_REBOOT);
		assert_stored(rig, kept[i], true);
	}
	assert_int_equal(rig->raised, 2);
	rig->boots++;
	rig->record_count = rig->records_read = 0;
	rig_sweep(rig, SECOND);
	assert_stored(rig, "new_latch", false);
	assert_stored(rig, "in_latch", false);
}

static void store_unknown(struct rig *rig, const char *severity, const char *clears)
{
	json_t *json = judge_memory_to_json(rig->memory);

	json_object_set_new(json, "more_open",
			    json_pack("[{s:{s:s,s:s,s:s,s:s,s:s}}]", "finding", "code", "hbm_worn",
				      "severity", severity, "subject", "0000:33:00.0", "message",
				      "has failing memory", "clears", clears));
	json_object_set_new(json, "more_latches",
			    json_pack("[{s:s,s:s,s:s}]", "code", "hbm_worn", "address",
				      "0000:33:00.0", "line", "its_line"));
	load(rig, json);
}

static void a_critical_finding_of_an_unknown_code_keeps_the_node_out(void **state)
{
	static const char held[] = "critical unreadable 0000:33:00.0";
	struct rig *rig = *state;

	rig_set_spec(rig, RIG_SPEC "severity: {unreadable: info}");
	store_unknown(rig, "warning", "");
	assert_sweep(rig, "");
	store_unknown(rig, "critical", "");
	assert_sweep(rig, held);
	assert_contains(worst(rig)->message, "hbm_worn");
	assert_contains(worst(rig)->message, "has failing memory");
	assert_stored(rig, "its_line", true);
	assert_int_equal(judge_clear(rig->memory, &code_unreadable, "0000:33:00.0"), 1);
	assert_sweep(rig, "");
	assert_stored(rig, "its_line", false);

	store_unknown(rig, "critical", "at a reboot, or by ripstop clear");
	assert_sweep(rig, held);
	rig_reboot(rig, MINUTE);
	assert_sweep(rig, "");
	store_unknown(rig, "critical", "");
	assert_sweep(rig, held);
	rig_reboot(rig, MINUTE);
	assert_sweep(rig, held);
}

static void an_unknown_finding_with_a_long_subject_can_be_cleared(void **state)
{
	struct rig *rig = *state;
	char subject[2 * SUBJECT_SIZE] = "";

	memset(subject, 'x', sizeof subject - 1);
	load(rig, json_pack("{s:i,s:[{s:{s:s,s:s,s:s}}]}", "version", 1, "open", "finding", "code",
			    "mount_hung", "severity", "critical", "subject", subject));
	rig_sweep(rig, SECOND);
	assert_int_equal(judge_clear(rig->memory, &code_unreadable, NULL), 1);
	assert_sweep(rig, "");
}

static void the_first_release_can_read_a_latch_of_a_new_code(void **state)
{
	struct rig *rig = *state;
	json_t *json;

	rig_log(rig,
		"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up");
	rig_sweep(rig, SECOND);
	json = judge_memory_to_json(rig->memory);
	assert_null(first_of(json, "open"));
	assert_int_equal(json_array_size(json_object_get(json, "latches")), 1);
	assert_string_equal(json_get_text(first_of(json, "latches"), "code"), "kernel_error");
	load(rig, json);
	assert_sweep(rig, "critical nvswitch_error 0000:05:00.0");
	assert_int_equal(rig->raised, 1);

	/* That release stores only what it knows. */
	json = judge_memory_to_json(rig->memory);
	json_object_del(json, "more_latches");
	json_object_del(first_of(json, "latches"), "copy");
	json_object_del(first_of(json, "latches"), "repair");
	load(rig, json);
	assert_sweep(rig, "critical nvswitch_error 0000:05:00.0");
}

static void a_latch_of_the_first_release_is_completed(void **state)
{
	struct rig *rig = *state;

	load(rig, json_pack("{s:i, s:[{s:s, s:s, s:s, s:s, s:s}]}", "version", 1, "latches", "code",
			    "gpu_xid", "severity", "critical", "address", "0000:33:00.0", "meaning",
			    "Xid 79", "line", "NVRM: Xid (PCI:0000:33:00): 79, pid=1"));
	assert_sweep(rig, "critical gpu_xid 0000:33:00.0");
	assert_int_equal(worst(rig)->xid, 79);
	assert_int_equal(worst(rig)->repair, REPAIR_REBOOT);
	assert_true(worst(rig)->broken);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_finding_is_raised_once_and_cleared_once),
		RIG_TEST(an_unknown_reading_clears_nothing),
		RIG_TEST(an_unknown_state_keeps_a_short_group_short),
		RIG_TEST(a_vanished_device_is_recalled_with_its_jobs),
		RIG_TEST(a_job_that_ended_long_ago_is_not_named),
		RIG_TEST(an_idle_node_stores_nothing),
		RIG_TEST(boot_grace_follows_the_uptime),
		RIG_TEST(a_kernel_error_latches_until_a_reboot_or_a_clear),
		RIG_TEST(a_kernel_error_belongs_to_its_card),
		RIG_TEST(a_report_lives_for_its_time),
		RIG_TEST(reports_have_limits),
		RIG_TEST(the_stored_form_loses_nothing),
		RIG_TEST(a_newer_or_damaged_memory_is_refused),
		RIG_TEST(what_a_later_release_stored_is_kept),
		RIG_TEST(a_critical_finding_of_an_unknown_code_keeps_the_node_out),
		RIG_TEST(an_unknown_finding_with_a_long_subject_can_be_cleared),
		RIG_TEST(the_first_release_can_read_a_latch_of_a_new_code),
		RIG_TEST(a_latch_of_the_first_release_is_completed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
