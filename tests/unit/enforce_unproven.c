#include "tests/unit/judge.h"

#include "enforce/unproven.h"

#define includes(port, group) unproven_includes(&unproven, &rig->snapshot, (port), (group))

static void only_critical_faults_of_links_count(void **state)
{
	struct rig *rig = *state;
	struct unproven unproven = {0};
	json_t *stored;

	rig_link(rig, 4, false);
	rig_link(rig, RIG_STORAGE, false);
	rig_wait(rig, MINUTE);
	assert_true(unproven_add_findings(&unproven, &rig->judgement.findings));
	assert_false(unproven_add_findings(&unproven, &rig->judgement.findings));
	assert_false(unproven_add_cause(&unproven, "mount_unresponsive /scratch"));
	assert_false(unproven_add_cause(&unproven, "gpu_xid 0000:13:00.0 (Xid 79)"));
	assert_true(unproven_add_cause(&unproven, "rate_low mlx5_2:1 (1 more)"));
	stored = unproven_to_json(&unproven);
	unproven_from_json(&unproven, stored);
	json_decref(stored);
	assert_true(includes("mlx5_4:1", "compute"));
	assert_true(includes("mlx5_2:1", "compute"));
	assert_false(includes("mlx5_3:1", "compute"));
	assert_false(includes("mlx5_8:1", "storage"));
}

static void a_group_stands_in_for_a_count_or_a_port_that_is_gone(void **state)
{
	struct rig *rig = *state;
	struct unproven unproven = {{{"mlx5_77:1", "compute"}}, 1};

	rig_sweep(rig, SECOND);
	assert_true(includes("mlx5_3:1", "compute"));
	assert_false(includes("mlx5_8:1", "storage"));
	assert_true(unproven_add_cause(&unproven, "port_count storage"));
	assert_true(includes("mlx5_8:1", "storage"));
	assert_false(includes("mlx5_9:1", ""));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(only_critical_faults_of_links_count),
		RIG_TEST(a_group_stands_in_for_a_count_or_a_port_that_is_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
