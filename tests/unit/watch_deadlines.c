#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "unit.h"
#include "watch/proc.h"
#include "watch/quota.h"
#include "watch/watch.h"

#define NS 1000000

static void a_deadline_is_a_window_or_an_allowance_after_the_beat(void **state)
{
	struct slot slot = {
		.generation = SLOT_RUNNING, .beat_ns = HOUR * NS, .period_ms = 30, .drops = 2};
	struct watch watch;

	assert_int_equal(watch_adopt(&watch, &slot, HOUR + 5), 0);
	assert_int_equal(watch_deadline(&watch, 0), HOUR + 90);
	assert_int_equal(watch_deadline(&watch, 2 * HOUR), 2 * HOUR + 90);
	slot.allow_ms = 10;
	assert_false(watch_read(&watch, &slot, HOUR + 6));
	assert_int_equal(watch_deadline(&watch, 0), HOUR + 90);
	slot.allow_ms = 500;
	watch_read(&watch, &slot, HOUR + 7);
	assert_int_equal(watch_deadline(&watch, 0), HOUR + 500);
	assert_int_equal(watch_window(UINT32_MAX, UINT32_MAX), 3650 * DAY);
}

static void a_beat_from_another_clock_counts_as_of_its_reading(void **state)
{
	static const int64_t claims[] = {DAY * NS, MINUTE * NS, INT64_MIN, INT64_MAX};
	struct slot slot = {.generation = SLOT_RUNNING, .beat_ns = HOUR * NS, .period_ms = 30};
	struct watch watch;

	watch_adopt(&watch, &slot, HOUR);
	for (int64_t i = 0; i < 4; i++) {
		slot.beat_ns = claims[i];
		assert_true(watch_read(&watch, &slot, HOUR + 10 * i));
		assert_false(watch_read(&watch, &slot, HOUR + 10 * i + 5));
		assert_int_equal(watch.beat, HOUR + 10 * i);
	}
}

static void a_flood_of_events_holds_up_only_its_user(void **state)
{
	struct quotas quotas = {0};

	quota_get(&quotas, 1, HOUR)->processes++;
	for (int i = 0; i < 101; i++) {
		assert_false(quota_is_spent(quota_find(&quotas, 1), 100, HOUR));
		quota_spend(quota_find(&quotas, 1), HOUR);
	}
	/* Ending every process and starting again does not reset the quota. */
	quota_find(&quotas, 1)->processes--;
	assert_false(quota_is_spent(quota_get(&quotas, 2, HOUR), 100, HOUR));
	assert_true(quota_is_spent(quota_get(&quotas, 1, HOUR), 100, HOUR));
	assert_false(quota_is_spent(quota_find(&quotas, 1), 100, HOUR + QUOTA_MS_PER_EVENT));
	free(quotas.items);
}

static void put(const char *root, const char *folder, const char *name, const char *text)
{
	char path[256];

	TEXT_FORMAT(path, "%s/%s", root, folder);
	assert_int_equal(file_make_dirs(path, 0700, NULL), 0);
	TEXT_APPEND(path, "/%s", name);
	assert_int_equal(file_replace(path, text, strlen(text), 0600, NULL), 0);
}

static void a_process_is_read_whatever_its_name_and_cgroup(void **state)
{
	char root[] = "/tmp/rs-proc-XXXXXX";
	struct proc_stat stat;

	assert_non_null(mkdtemp(root));
	put(root, "proc/7", "stat",
	    "7 (a) T 9 (b) D 5 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 777 0\n");
	put(root, "proc/7", "wchan", "0");
	put(root, "proc/7", "cgroup", "6:freezer:/old\n0::/new\n");
	assert_int_equal(proc_stat(root, 7, &stat), 0);
	assert_true(stat.state == 'D' && stat.parent == 5 && stat.threads == 3 &&
		    stat.started == 777);
	assert_string_equal(proc_activity(root, 7).wchan, "");
	put(root, "sys/fs/cgroup/new", "cgroup.events", "populated 1\nfrozen 1\n");
	assert_non_null(proc_activity(root, 7).suspended);
	put(root, "sys/fs/cgroup/new", "cgroup.events", "populated 1\nfrozen 0\n");
	assert_null(proc_activity(root, 7).suspended);
	put(root, "sys/fs/cgroup/freezer/old", "freezer.state", "FROZEN\n");
	assert_non_null(proc_activity(root, 7).suspended);
	assert_string_equal(proc_activity(root, 8).state, "");

	put(root, "proc/4/task/4", "children", "12 13 ");
	assert_int_equal(proc_child(root, 5, 7), 7);
	assert_int_equal(proc_child(root, 4, 7), 12);
	assert_int_equal(proc_child(root, 3, 7), 0);

	put(root, "proc/20", "status", "Name:\ta\nUid:\t1000\t1000\nNSpid:\t20\n");
	put(root, "proc/21", "status", "Name:\tb\nUid:\t1000\t0\nNSpid:\t21\n");
	put(root, "proc/22", "status", "Name:\tc\nUid:\t1001\t1000\nNSpid:\t22\n");
	assert_int_equal(proc_peer(root, 20, 21), 21);
	assert_int_equal(proc_peer(root, 20, 22), 0);
	assert_int_equal(proc_peer(root, 30, 31), 0);
	spawn_run(&(struct spawn){.argv = (const char *[]){"rm", "-r", root, NULL},
				  .timeout = MINUTE},
		  NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_deadline_is_a_window_or_an_allowance_after_the_beat),
		cmocka_unit_test(a_beat_from_another_clock_counts_as_of_its_reading),
		cmocka_unit_test(a_flood_of_events_holds_up_only_its_user),
		cmocka_unit_test(a_process_is_read_whatever_its_name_and_cgroup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
