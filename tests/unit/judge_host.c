/* The host's lines over time: which lockups are critical, and when a warning ends. */
#include "source/host/host.h"
#include "tests/unit/judge.h"

#define WARNING "warning kernel_lockup host"
#define CRITICAL "critical kernel_lockup host"
#define KERNEL_THREAD 9
#define USERS_THREAD 77

static int setup(void **state)
{
	static char threads[] = " 3 9 770 ";
	static struct host_reading host = {.kernel_threads = {threads, sizeof threads - 1}};
	struct rig *rig = *state = rig_create(RIG_SPEC);

	rig->readings[SOURCE_HOST] = &host;
	return 0;
}

#define HOST_TEST(name) cmocka_unit_test_setup_teardown(name, setup, rig_teardown)

/* Gives the new lines the time that the kernel would, and judges them. */
static void logged_after(struct rig *rig, int64_t seconds)
{
	for (size_t i = rig->records_read; i < rig->record_count; i++)
		rig->records[i].uptime = rig->now.mono + seconds * SECOND;
	rig_sweep(rig, seconds * SECOND);
}

static void soft_lockup(struct rig *rig, int64_t after, int seconds, int pid)
{
	rig_log(rig, "watchdog: BUG: soft lockup - CPU#1 stuck for %ds! [kworker/1:0:%d]", seconds,
		pid);
	logged_after(rig, after);
}

static void rcu_stall(struct rig *rig, int64_t after, int grace_period, int pid)
{
	rig_log(rig, "rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:");
	rig_log(rig, "rcu: \\x09(detected by 0, t=5252 jiffies, g=%d, q=9 ncpus=8)", grace_period);
	rig_log(rig, "CPU: 3 UID: 0 PID: %d Comm: kworker/3:0 Not tainted 6.12.0 #1", pid);
	rig_log(rig, "CPU: 4 PID: 3 Comm: a later stack Not tainted 6.1.0 #1");
	logged_after(rig, after);
}

static void a_soft_lockup_is_critical_once_it_has_lasted(void **state)
{
	struct rig *rig = *state;

	for (int seconds = 22; seconds < 120; seconds += 26)
		soft_lockup(rig, 28, seconds, KERNEL_THREAD);
	assert_found(rig, WARNING);
	soft_lockup(rig, 28, 126, KERNEL_THREAD);
	assert_found(rig, CRITICAL);
	rig_restart(rig);
	assert_after(rig, 2 * HOUR, CRITICAL);
	rig_reboot(rig, MINUTE);
	assert_sweep(rig, "");
}

static void an_older_kernel_reports_the_same_time_again(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 4; i++)
		soft_lockup(rig, 28, 22, KERNEL_THREAD);
	assert_found(rig, WARNING);
	soft_lockup(rig, 28, 23, KERNEL_THREAD);
	assert_found(rig, CRITICAL);
}

static void pauses_of_a_virtual_machine_do_not_add_up(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 6; i++) {
		soft_lockup(rig, 600, 100 + 30 * i, 0);
		rcu_stall(rig, 0, 1001 + 4 * i, 0);
		assert_found(rig, WARNING);
	}
	soft_lockup(rig, 305, 300, 0);
	assert_found(rig, WARNING);
}

static void a_users_thread_is_never_critical(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 20; i++) {
		soft_lockup(rig, 28, 22 + 26 * i, USERS_THREAD);
		rcu_stall(rig, 0, 1001, USERS_THREAD);
	}
	assert_found(rig, WARNING);
	rcu_stall(rig, 63, 1001, KERNEL_THREAD);
	assert_found(rig, WARNING);
}

static void a_hard_lockup_that_lasts_shows_in_rcu_stalls(void **state)
{
	struct rig *rig = *state;

	rig_log(rig, "watchdog: CPU2: Watchdog detected hard LOCKUP on cpu 3");
	assert_sweep(rig, WARNING);
	rcu_stall(rig, 11, -1179, KERNEL_THREAD);
	rcu_stall(rig, 63, -1179, KERNEL_THREAD);
	assert_found(rig, WARNING);
	rcu_stall(rig, 63, -1179, KERNEL_THREAD);
	assert_found(rig, CRITICAL);
}

static void a_warning_ends_an_hour_after_its_last_line_but_an_oops_stays(void **state)
{
	struct rig *rig = *state;

	soft_lockup(rig, 1, 22, USERS_THREAD);
	soft_lockup(rig, 30 * 60, 22, USERS_THREAD);
	assert_after(rig, 30 * MINUTE, WARNING);
	rig_restart(rig);
	assert_after(rig, 29 * MINUTE, WARNING);
	assert_after(rig, 2 * MINUTE, "");
	rig_log(rig, "Oops: stack segment: 0000 [#1] PREEMPT SMP NOPTI");
	assert_after(rig, 2 * HOUR, WARNING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HOST_TEST(a_soft_lockup_is_critical_once_it_has_lasted),
		HOST_TEST(an_older_kernel_reports_the_same_time_again),
		HOST_TEST(pauses_of_a_virtual_machine_do_not_add_up),
		HOST_TEST(a_users_thread_is_never_critical),
		HOST_TEST(a_hard_lockup_that_lasts_shows_in_rcu_stalls),
		HOST_TEST(a_warning_ends_an_hour_after_its_last_line_but_an_oops_stays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
