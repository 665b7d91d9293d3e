/* What the judge's tests share. Each gets a healthy rig with its usual spec. */
#ifndef RIPSTOP_TESTS_JUDGE_H
#define RIPSTOP_TESTS_JUDGE_H

#include "tests/unit/unit.h"

#include "tests/campaign/rig.h"

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

static inline int rig_setup(void **state)
{
	*state = rig_create(RIG_SPEC);
	return 0;
}

static inline int rig_teardown(void **state)
{
	rig_destroy(*state);
	return 0;
}

#define assert_found(rig, expected) assert_string_equal(rig_findings(rig), (expected))
#define assert_oneshot(rig, expected)            \
	do {                                     \
		rig_oneshot(rig);                \
		assert_found((rig), (expected)); \
	} while (0)
#define assert_sweep(rig, expected)              \
	do {                                     \
		rig_sweep((rig), SECOND);        \
		assert_found((rig), (expected)); \
	} while (0)
#define assert_after(rig, time, expected)        \
	do {                                     \
		rig_wait((rig), (time));         \
		assert_found((rig), (expected)); \
	} while (0)

static inline const struct finding *worst(const struct rig *rig)
{
	assert_true(rig->judgement.findings.count > 0);
	return rig->judgement.findings.items;
}

#endif
