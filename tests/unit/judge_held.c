/* Findings that a part of the agent holds, with a probe's as the main case. */
#include "tests/unit/judge.h"

#include "judge/held.h"
#include "source/probe/codes.h"
#include "source/probe/findings.h"

#define FAILED "critical probe_failed mlx5_4:1"

static void conclude(struct rig *rig, const char *port, enum probe_result result, double min_gbps)
{
	struct probe_conclusion conclusion = {
		.max_loss = 0.01,
		.min_gbps = min_gbps,
		.outcome = {result, .witnesses = 3, .loss = 0.15, .gbps = 100,
			    .expected_gbps = 390},
	};

	TEXT_SET(conclusion.port, port);
	assert_int_equal(probe_conclude(rig->memory, &conclusion, NULL), 0);
}

static struct rig *fail_port(void **state)
{
	struct rig *rig = *state;

	conclude(rig, "mlx5_4:1", PROBE_FAILED, 0);
	assert_sweep(rig, FAILED);
	return rig;
}

static void rename_card(struct rig *rig, int device, const char *name)
{
	TEXT_SET(rig->node.devices[device].name, name);
	TEXT_FORMAT(rig->node.ports[device].name, "%s:1", name);
}

static void only_a_pass_or_a_clear_ends_a_failure(void **state)
{
	struct rig *rig = fail_port(state);
	unsigned stores = rig->stores;

	assert_string_equal(
		worst(rig)->message,
		"lost 15% of a probe's full-sized pings (1% is allowed), with 3 partners "
		"that do well with others");
	assert_string_equal(worst(rig)->serial, rig->node.devices[4].serial);
	assert_after(rig, 10 * MINUTE, FAILED);
	assert_int_equal(rig->stores, stores);
	rig_restart(rig);
	assert_sweep(rig, FAILED);
	rig_reboot(rig, 8 * DAY);
	conclude(rig, "mlx5_4:1", PROBE_NOT_TESTED, 0);
	conclude(rig, "mlx5_4:1", PROBE_NO_PATH, 0);
	conclude(rig, "mlx5_4:1", PROBE_FAILED_UNCLEAR, 0);
	conclude(rig, "mlx5_3:1", PROBE_PASSED, 0);
	assert_sweep(rig, FAILED);
	assert_int_equal(rig->cleared, 0);
	conclude(rig, "mlx5_4:1", PROBE_PASSED, 0);
	assert_sweep(rig, "");
	fail_port(state);
	assert_int_equal(judge_clear(rig->memory, &code_probe_failed, "mlx5_4"), 1);
	assert_sweep(rig, "");
}

static void unclear_evidence_is_a_warning_that_expires(void **state)
{
	struct rig *rig = *state;

	rig_set_spec(rig, RIG_SPEC "severity: {probe_failed: critical}\n");
	conclude(rig, "mlx5_4:1", PROBE_FAILED_UNCLEAR, 0);
	assert_sweep(rig, "warning probe_failed mlx5_4:1");
	rig_restart(rig);
	rig_sweep(rig, 7 * DAY - MINUTE);
	assert_sweep(rig, "warning probe_failed mlx5_4:1");
	assert_after(rig, MINUTE, "");
}

static void slowness_is_critical_only_by_the_spec(void **state)
{
	struct rig *rig = fail_port(state);

	conclude(rig, "mlx5_4:1", PROBE_SLOW, 0);
	assert_sweep(rig, "warning probe_slow mlx5_4:1");
	rig_set_spec(rig, RIG_SPEC "severity: {probe_slow: critical}\n");
	assert_sweep(rig, "critical probe_slow mlx5_4:1");
	rig_set_spec(rig, RIG_SPEC);
	conclude(rig, "mlx5_4:1", PROBE_SLOW, 340);
	assert_sweep(rig, "critical probe_slow mlx5_4:1");
	assert_string_equal(worst(rig)->expected, "at least 340 Gb/s");
}

static void groups_and_spares_limit_the_severity(void **state)
{
	struct rig *rig = fail_port(state);

	conclude(rig, "mlx5_8:1", PROBE_FAILED, 0);
	assert_sweep(rig, FAILED "; warning probe_failed mlx5_8:1");
	rig->spec_error = "it is damaged";
	assert_sweep(rig, FAILED "; warning probe_failed mlx5_8:1");
	rig->spec_error = NULL;
	rig_set_spec(rig, "groups: {compute: {ports: ['mlx5_[0-7]'], count: 7}}\n");
	assert_sweep(rig, "warning probe_failed mlx5_4:1; warning probe_failed mlx5_8:1");
	rig_set_spec(rig, "probe: {loss: 2%}\n");
	assert_sweep(rig, FAILED "; critical probe_failed mlx5_8:1");
}

static void it_follows_the_card(void **state)
{
	struct rig *rig = fail_port(state);
	struct device card = rig->node.devices[4];

	rename_card(rig, 4, "mlx5_5");
	rename_card(rig, 5, "mlx5_4");
	assert_sweep(rig, "critical probe_failed mlx5_5:1");
	rename_card(rig, 4, "mlx5_4");
	rename_card(rig, 5, "mlx5_5");
	assert_sweep(rig, FAILED);

	TEXT_SET(rig->node.devices[4].serial, "NEW");
	assert_sweep(rig, "");
	conclude(rig, "mlx5_4:1", PROBE_PASSED, 0); /* says nothing of the old card */
	rig_restart(rig);
	TEXT_SET(rig->node.devices[6].serial, card.serial);
	assert_sweep(rig, "critical probe_failed mlx5_6:1");
}

static void it_stays_open_through_a_driver_reload(void **state)
{
	struct rig *rig = fail_port(state);

	rig->device_gone[4] = true;
	rig_wait(rig, MINUTE);
	assert_non_null(findings_find(&rig->judgement.findings, &code_probe_failed, "mlx5_4:1"));
	rig_wait(rig, 10 * MINUTE);
	assert_null(findings_find(&rig->judgement.findings, &code_probe_failed, "mlx5_4:1"));
	rig->device_gone[4] = false;
	assert_after(rig, MINUTE, FAILED);
}

static void any_code_and_subject_can_be_held(void **state)
{
	struct rig *rig = *state;
	struct finding finding = finding_about(&code_kernel_error, "/scratch");

	assert_int_equal(held_raise(rig->memory, &finding, SEVERITY_CRITICAL, 0, NULL), 0);
	assert_sweep(rig, "critical kernel_error /scratch");
	rig_reboot(rig, MINUTE);
	assert_sweep(rig, "");
	for (int i = 0; i <= MAX_HELD; i++) {
		TEXT_FORMAT(finding.subject, "/mount%d", i);
		assert_int_equal(held_raise(rig->memory, &finding, SEVERITY_WARNING, SECOND, NULL),
				 i < MAX_HELD ? 0 : -1);
	}
	assert_after(rig, MINUTE, "");
}

static void other_releases_keep_the_node_out(void **state)
{
	struct rig *rig = fail_port(state);
	json_t *stored = judge_memory_to_json(rig->memory);
	const json_t *copy = json_array_get(json_object_get(stored, "latches"), 0);

	assert_string_equal(json_get_text(copy, "code"), "kernel_error");
	assert_string_equal(json_get_text(copy, "address"), rig->node.devices[4].pci);
	for (const char *const *key = TEXTS("held", "more_open"); *key; key++)
		json_object_set_new(
			json_object_get(json_array_get(json_object_get(stored, *key), 0),
					"finding"),
			"code", json_string("from_a_later_release"));
	judge_memory_destroy(rig->memory);
	assert_non_null(rig->memory = judge_memory_from_json(stored, NULL));
	assert_sweep(rig, "critical unreadable mlx5_4:1");
	json_decref(stored);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(only_a_pass_or_a_clear_ends_a_failure),
		RIG_TEST(unclear_evidence_is_a_warning_that_expires),
		RIG_TEST(slowness_is_critical_only_by_the_spec),
		RIG_TEST(groups_and_spares_limit_the_severity),
		RIG_TEST(it_follows_the_card),
		RIG_TEST(it_stays_open_through_a_driver_reload),
		RIG_TEST(any_code_and_subject_can_be_held),
		RIG_TEST(other_releases_keep_the_node_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
