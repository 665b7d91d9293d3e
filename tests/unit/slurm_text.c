/* What Slurm's commands print, and what is made of it. */
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "slurm/epilog.h"
#include "slurm/parse.h"
#include "tests/unit/unit.h"

/* Both of Slurm's ways to show a node must give the same. */
static struct node_state node_with(const char *state, const char *reason)
{
	struct node_state shown, listed;
	char text[512];

	TEXT_FORMAT(text, "NodeName=n1\n   State=%s ThreadsPerCore=1\n   Reason=%s [root@90]\n",
		    state, reason);
	assert_int_equal(slurm_parse_shown_node(text, &shown, NULL), 0);
	TEXT_FORMAT(text, "90|%s|n1|%s\n", state, reason);
	assert_int_equal(slurm_parse_node(text, &listed), 1);
	assert_int_equal(shown.holder, listed.holder);
	assert_int_equal(shown.mark.since, listed.mark.since);
	assert_string_equal(shown.mark.reason, listed.mark.reason);
	return listed;
}

static void whose_drain(void **state)
{
	struct node_state ours = node_with("MIXED+DRAIN", "ripstop: reported a[1]");

	assert_true(ours.holder == HELD_BY_US && ours.busy && ours.mark.counted);
	assert_string_equal(ours.mark.reason, "ripstop: reported a[1]");
	assert_int_equal(ours.mark.since, 90 * SECOND);
	assert_int_equal(node_with("down*+drain", "ripstop: x").holder, HELD_BY_US);
	assert_int_equal(node_with("down", "ripstop: x").holder, HELD_BY_OTHER);
	assert_int_equal(node_with("idle+drain", "ripstop is wrong").holder, HELD_BY_OTHER);
	assert_int_equal(node_with("idle+drain", "none").holder, HELD_BY_OTHER);
	assert_int_equal(node_with("idle+fail", "fan").holder, HELD_BY_OTHER);
	assert_int_equal(node_with("idle+powered_down", "none").holder, HELD_BY_NONE);
	assert_true(node_with("idle", "ripstop: x").has_leftovers);
	assert_false(node_with("idle", "none").has_leftovers);
	assert_int_equal(slurm_parse_node(NULL, &ours), 0);
	assert_int_equal(slurm_parse_shown_node((char[]){"Node n1 not found"}, &ours, NULL), -1);
}

static void what_slurm_adds_to_a_reason(void **state)
{
	struct node_state back = node_with(
		"idle+drain",
		"ripstop: x (broken) (out since 1970-01-01T00:00:20.000Z) : reboot issued : Not responding");

	assert_true(back.holder == HELD_BY_US && !back.mark.counted && back.amended);
	assert_string_equal(back.mark.reason, "ripstop: x (broken)");
	assert_int_equal(back.mark.since, 20 * SECOND);
	assert_int_equal(node_with("idle+drain", "ripstop: x : Epilog error").holder,
			 HELD_BY_OTHER);
	assert_int_equal(node_with("idle+drain", "ripstop: x : Not responding : fan").holder,
			 HELD_BY_OTHER);
}

static void reboots_and_power(void **state)
{
	assert_true(node_with("mixed+drain+reboot_requested", "ripstop: x").rebooting);
	assert_true(node_with("down+drain+reboot_issued", "ripstop: x").rebooting);
	assert_true(node_with("mixed+drain+power_down", "ripstop: x").rebooting);
	assert_false(node_with("idle+drain+powered_down", "ripstop: x").rebooting);
	assert_true(node_with("allocated+not_responding+powering_up", "none").powering_up);
	assert_true(node_with("mixed+cloud+powered_down", "none").powering_up);
	assert_false(node_with("idle+powered_down", "none").powering_up);
	assert_false(node_with("idle+powering_down", "none").down);
}

static void only_nodes_that_we_hold_are_counted(void **state)
{
	char text[] = "Unknown|idle|n[1-6]|none\n"
		      "20|idle+drain|m[1-2]|ripstop: a|b\n"
		      "20|idle+drain|m2|ripstop: a|b\n"
		      "25|unknown+drain+not_responding|m3|ripstop: a (broken)\n"
		      "30|idle+drain|x1|ripstop: a (booting)\n"
		      "30|idle+drain|x2|ripstop: maintenance: cables; gpu_xid a (broken)\n"
		      "30|down+drain|x3|ripstop: a\n"
		      "30|down|x4|ripstop: a\n"
		      "30|idle|x5|ripstop: a\n"
		      "30|idle+drain|x6|ripstop: a (booting) : Not responding\n"
		      "30|idle+drain|x7|ripstop: a : Not responding\n"
		      "40|idle+drain|x8|two\nlines|with|three|bars\n";
	struct census counted = {0};

	assert_int_equal(slurm_parse_census(text, "n2", &counted, NULL), 1);
	assert_int_equal(counted.nodes, 17);
	assert_int_equal(counted.count, 3);
	assert_int_equal(census_count_broken(&counted), 1);
	assert_int_equal(counted.out[1].since, 20 * SECOND);
	census_free(&counted);
	assert_int_equal(slurm_parse_census((char[]){"\n"}, "n2", &counted, NULL), -1);
}

static void a_reworded_drain_keeps_its_time(void **state)
{
	char text[] = "90|idle+drain|m1|ripstop: a (out since 1970-01-01T00:00:20.000Z)\n"
		      "90|idle+drain|m2|ripstop: a (out since lunch)\n"
		      "90|idle+drain|m3|ripstop: a (out since )\n";
	struct census counted = {0};

	assert_int_equal(slurm_parse_census(text, "n2", &counted, NULL), 0);
	assert_int_equal(counted.count, 3);
	for (size_t i = 0; i < counted.count; i++)
		assert_int_equal(counted.out[i].since, (i ? 90 : 20) * SECOND);
	census_free(&counted);
}

static void a_failed_epilog_in_the_log(void **state)
{
	static const char *const failed[] = {
		"[1970-01-01T02:00:20.250] error: [job 5] epilog failed status=1:0",
		"[1970-01-01T00:00:20.250+00:00] error: JobId=5 epilog failed status=0:9",
		"[1970-01-01T02:00:20.250] error: SLUID=s5K1KKYAYG5D00 epilog failed status=1:0",
		"[1970-01-01T02:00:20.250] [5.extern] error: [job 5] epilog failed status=1:0",
		"[1970-01-01T02:00:20.250] [5.extern stepmgr] error: JobId=5 epilog failed status=1:0",
	};
	static const char *const harmless[] = {
		"[1970-01-01T02:00:20.250] error: [job 5] prolog failed status=1:0",
		"[1970-01-01T02:00:20.250] [5.0] error: --task-epilog failed status=1",
		"[1970-01-01T02:00:20.250] [5.0] error: [job 5] epilog failed status=1:0",
		"[1970-01-01T02:00:20.250] [5.0] error: execve(): [job 5] epilog failed status=1:0",
	};
	char path[64];

	setenv("TZ", "EET-2", 1);
	for (size_t i = 0; i < COUNT(failed); i++) {
		assert_true(slurm_line_is_failed_epilog(failed[i], 20250));
		assert_false(slurm_line_is_failed_epilog(failed[i], 20251));
	}
	for (size_t i = 0; i < COUNT(harmless); i++)
		assert_false(slurm_line_is_failed_epilog(harmless[i], 0));
	assert_true(
		slurm_log_path("x\nSlurmdLogFile    = /log/%n.log\ny", "n1", path, sizeof(path)));
	assert_string_equal(path, "/log/n1.log");
	assert_false(slurm_log_path("x\nSlurmdLogFile    = (null)\n", "n1", path, sizeof(path)));
	assert_false(slurm_log_has_failed_epilog("/dev/zero", 0));
}

static struct stall stall_of(const char *job, int uid, const char *watch)
{
	json_t *event = json_pack("{s:s, s:i, s:s, s:i, s:o}", "job", job, "uid", uid, "watch",
				  watch, "rank", 3, "last_beat", json_time(200 * SECOND));
	struct stall stall;

	if (stall_from_event(&stall, event) < 0)
		stall.job[0] = '\0';
	json_decref(event);
	return stall;
}

static void only_a_number_names_a_job(void **state)
{
	static const char *const bad[] = {"",	"0",	 "-1",		"1,2", "1_2",
					  "1 ", "--all", "12345678901", NULL};

	for (size_t i = 0; bad[i]; i++)
		assert_string_equal(stall_of(bad[i], 0, "w").job, "");
	assert_string_equal(stall_of("42", 0, "w").job, "42");
}

static void who_may_act(void **state)
{
	char text[] =
		"8|7_1|5|0|100|RUNNING|1|1|n9|(null)\n7|7_2|1000|0|100|RUNNING|1|1|n[1-3]|(null)\n";
	struct stall own = stall_of("7", 1000, "w"), roots = stall_of("7", 0, "w");
	struct job job = {0};

	assert_int_equal(slurm_parse_job(text, "7", "n3", &job, NULL), 1);
	assert_string_equal(job.name, "7_2");
	assert_int_equal(stall_delay(&job), 2 * SECOND);
	assert_int_equal(stall_decide(&own, &job, NULL), STALL_ACT);
	assert_int_equal(stall_decide(&roots, &job, NULL), STALL_REFUSED);
	job.place = -1;
	assert_int_equal(stall_decide(&own, &job, NULL), STALL_REFUSED);
	job.place = 0;
	job.started = 300 * SECOND;
	assert_int_equal(stall_decide(&own, &job, NULL), STALL_OVER);
	buf_free(&job.comment);
}

static void once_a_run_and_capped(void **state)
{
	const struct stall_policy policy = {STALL_REQUEUE, 2};
	struct stall stall = stall_of("7", 0, "] [ripstop: run=9\n");
	struct job job = {.running = true, .can_requeue = true};
	const char *why;

	buf_puts(&job.comment, "the site's [own]");
	for (job.run = 0; job.run < 4; job.run++) {
		enum stall_action action = stall_action(&policy, &job, &why);
		struct buf comment = {0};

		assert_int_equal(stall_decide(&stall, &job, NULL), STALL_ACT);
		assert_int_equal(action, job.run < 2 ? STALL_REQUEUE : STALL_NOTE);
		stall_write_note(&comment, &stall, &job, action, "n10");
		buf_free(&job.comment);
		job.comment = comment;
		assert_int_equal(stall_decide(&stall, &job, NULL), STALL_OVER);
		assert_true(stall_noted_by(&job, "n10") && !stall_noted_by(&job, "n1"));
	}
	assert_string_equal(job.comment.data,
			    "the site's [own] [ripstop: run=3 requeues=2 by=n10 note: "
			    "watch _ _ripstop: run=9? of rank 3 stalled]");
	buf_free(&job.comment);
}

static void a_heterogeneous_job_runs_on_the_nodes_of_every_component(void **state)
{
	char text[] = "8|7+1|1000|0|100|RUNNING|1|1|n[3-4]|(null)\n"
		      "7|7+0|1000|0|100|RUNNING|1|1|n9|the leader's\n"
		      "77|77+1|1000|0|100|RUNNING|1|1|n1|(null)\n";
	struct job job = {0};

	assert_int_equal(slurm_parse_job(text, "7", "n4", &job, NULL), 1);
	assert_string_equal(job.name, "7+0");
	assert_string_equal(job.whole, "7");
	assert_string_equal(job.comment.data, "the leader's");
	assert_int_equal(job.nodes, 3);
	assert_int_equal(job.place, 1);
	buf_free(&job.comment);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whose_drain),
		cmocka_unit_test(what_slurm_adds_to_a_reason),
		cmocka_unit_test(reboots_and_power),
		cmocka_unit_test(only_nodes_that_we_hold_are_counted),
		cmocka_unit_test(a_failed_epilog_in_the_log),
		cmocka_unit_test(a_reworded_drain_keeps_its_time),
		cmocka_unit_test(only_a_number_names_a_job),
		cmocka_unit_test(a_heterogeneous_job_runs_on_the_nodes_of_every_component),
		cmocka_unit_test(who_may_act),
		cmocka_unit_test(once_a_run_and_capped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
