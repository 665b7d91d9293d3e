#include "explain/explain.h"
#include "unit.h"

#define EPOCH INT64_C(1800000000000)
#define WINDOW 2000
#define NONE (-1)

struct scene {
	json_t *nodes, *node, *result;
	int64_t skew;
	int id;
};

static void add_node(struct scene *c, const char *name, int64_t skew, int64_t error)
{
	c->skew = skew;
	c->node = json_pack("{s:s, s:o, s:i, s:I, s:I, s:[], s:[]}", "node", name, "now",
			    json_time(EPOCH + HOUR + skew), "tick_ms", 4, "clock_offset_ms",
			    (json_int_t)skew, "clock_error_ms", (json_int_t)error, "events",
			    "watches");
	json_array_append_new(c->nodes, c->node);
}

static int set_up(void **state)
{
	struct scene *c = *state = test_calloc(1, sizeof *c);

	c->nodes = json_array();
	add_node(c, "gpu1", 0, 0);
	return 0;
}

static int tear_down(void **state)
{
	struct scene *c = *state;

	json_decref(c->nodes);
	json_decref(c->result);
	test_free(c);
	return 0;
}

static json_t *add(struct scene *c, const char *kind, int64_t time, json_t *fields)
{
	json_object_set_new(fields, "id", json_integer(++c->id));
	json_object_set_new(fields, "kind", json_string(kind));
	json_object_set_new(fields, "time", json_time(EPOCH + time + c->skew));
	json_array_append_new(json_object_get(c->node, "events"), fields);
	return fields;
}

static json_t *watch(struct scene *c, int rank, int step, int64_t beat)
{
	return json_pack("{s:s, s:s, s:i, s:i, s:o, s:o, s:i, s:i, s:s}", "job", "42", "watch",
			 "train", "rank", rank, "pid", 100 + rank, "step",
			 step == NONE ? json_null() : json_integer(step), "last_beat",
			 json_time(EPOCH + beat + c->skew), "period_ms", WINDOW / 2, "drops", 1,
			 "state", "R");
}

static json_t *stall(struct scene *c, int rank, int step, int64_t beat)
{
	return add(c, "watch_stalled", beat + WINDOW, watch(c, rank, step, beat));
}

static json_t *die(struct scene *c, int rank, int step, int64_t beat, int64_t time)
{
	return add(c, "watch_died", time, watch(c, rank, step, beat));
}

static json_t *finding(struct scene *c, const char *code, const char *severity, int64_t time)
{
	return add(c, "finding_raised", time,
		   json_pack("{s:s, s:s, s:s, s:s, s:s, s:[s]}", "code", code, "severity", severity,
			     "subject", "mlx5_4:1", "device", "mlx5_4", "group", "compute",
			     "affects", "0000:4c:00.0"));
}

static void set(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_string(text));
}

/* Returns the summary. */
static const char *expect(struct scene *c, const char *kind, int rank)
{
	struct buf text = {0};

	json_decref(c->result);
	assert_non_null(c->result = explain_job("42", c->nodes, NULL));
	assert_string_equal(json_get_text(json_object_get(c->result, "cause"), "kind"), kind);
	assert_int_equal(json_get_int(json_object_get(c->result, "first_stalled"), "rank", NONE),
			 rank);
	explain_text(c->result, &text);
	assert_contains(buf_text(&text), json_get_text(c->result, "summary"));
	buf_free(&text);
	return json_get_text(c->result, "summary");
}

static const char *evidence(const struct scene *c, size_t index)
{
	return json_string_value(json_array_get(json_object_get(c->result, "evidence"), index));
}

static void the_rank_that_is_behind_and_the_port_before_it(void **state)
{
	for (int rank = 0; rank < 8; rank++)
		stall(*state, rank, rank == 5 ? 1204 : 1205, rank == 5 ? 1000 : 900);
	assert_string_equal(expect(*state, "rank_stalled", 5),
			    "Rank 5 stopped at step 1,204; the other 7 followed.");
	finding(*state, "link_down", "critical", 700);
	assert_string_equal(
		expect(*state, "link_down", 5),
		"Rank 5 stopped at step 1,204, 0.3 s after mlx5_4:1 went down; the other "
		"7 followed.");
}

static void a_group_and_the_gpus_read_as_parts(void **state)
{
	json_t *count = finding(*state, "port_count", "critical", 700);

	stall(*state, 0, 3, 1000);
	set(count, "subject", "compute");
	assert_contains(expect(*state, "port_count", 0),
			"after mlx5_4 failed and group compute had too few good ports.");
	set(finding(*state, "gpu_missing", "critical", 900), "subject", "gpus");
	assert_contains(expect(*state, "gpu_missing", 0), "after a GPU fell off the bus.");
}

static void a_mount_can_stop_a_job(void **state)
{
	json_t *mount = finding(*state, "mount_unresponsive", "critical", 700);

	json_object_del(mount, "group");
	set(mount, "subject", "/scratch");
	stall(*state, 0, 3, 1000);
	assert_contains(expect(*state, "mount_unresponsive", 0), "/scratch stopped answering");
}

static void notes_stay_off_the_timeline(void **state)
{
	const struct scene *c = *state;

	finding(*state, "counter_saturated", "info", 700);
	stall(*state, 0, 3, 1000);
	expect(*state, "rank_stalled", 0);
	assert_int_equal(json_array_size(json_object_get(c->result, "timeline")), 1);
}

static void without_steps_the_first_to_fall_silent(void **state)
{
	stall(*state, 0, NONE, 108);
	stall(*state, 1, NONE, 100);
	expect(*state, "rank_stalled", 1);
	assert_contains(evidence(*state, 0), "Rank 1 fell silent 8 ms before the next");
	set(stall(*state, 2, NONE, 112), "state", "S");
	expect(*state, "rank_stalled", 1);
	assert_contains(evidence(*state, 1), "Rank 2 was in state S, unlike all the others");
}

static void beats_one_tick_apart_cannot_be_told_apart(void **state)
{
	stall(*state, 0, 7, 100);
	stall(*state, 1, 7, 104);
	set(stall(*state, 2, 7, 104), "state", "D");
	assert_string_equal(expect(*state, "rank_stalled", NONE),
			    "3 ranks stopped at step 7 and cannot be told apart.");
	assert_contains(evidence(*state, 1), "Rank 2 was in state D, unlike all the others");
	stall(*state, 3, 8, 104);
	assert_contains(expect(*state, "rank_stalled", NONE), "Ranks 0, 1 and 2 stopped");
}

static void a_rank_that_never_gave_a_step_is_behind(void **state)
{
	stall(*state, 0, 0, 100);
	stall(*state, 1, NONE, 200);
	expect(*state, "rank_stalled", 1);
}

static void steps_of_another_watch_do_not_count(void **state)
{
	json_t *loader = stall(*state, 0, 3, 500);

	set(loader, "watch", "loader");
	json_object_set_new(loader, "slot", json_integer(1));
	stall(*state, 0, 71, 110);
	stall(*state, 1, 70, 100);
	assert_contains(expect(*state, "rank_stalled", 1), "one other followed");
}

static void a_rank_that_is_behind_need_not_have_stalled_yet(void **state)
{
	struct scene *c = *state;

	stall(c, 0, 9, HOUR - 3000);
	json_array_append_new(json_object_get(c->node, "watches"), watch(c, 1, 8, HOUR - 1500));
	json_array_append_new(json_object_get(c->node, "watches"), watch(c, 2, 1, HOUR - 10));
	expect(c, "rank_stalled", 1);
}

static void a_death_comes_before_the_stalls_and_deaths_that_follow(void **state)
{
	die(*state, 3, 9, 100, 150);
	die(*state, 1, 8, 90, 900);
	stall(*state, 0, 8, 90);
	assert_contains(expect(*state, "rank_died", 3), "Rank 3 died at step 9; the other 2");
}

static void a_rank_that_is_killed_for_hanging_has_hung(void **state)
{
	stall(*state, 0, 9, 110);
	stall(*state, 1, 8, 100);
	die(*state, 0, 9, 110, 9000);
	die(*state, 1, 8, 100, 9100);
	expect(*state, "rank_stalled", 1);
}

static void only_the_latest_trouble_counts(void **state)
{
	die(*state, 7, 1, 100, 150);
	stall(*state, 6, 2, MINUTE);
	add(*state, "watch_resumed", 2 * MINUTE, watch(*state, 6, 3, 2 * MINUTE));
	stall(*state, 1, 50, 2 * MINUTE + 10);
	expect(*state, "rank_stalled", 1);
}

static void a_job_that_recovered_says_so(void **state)
{
	stall(*state, 6, 2, 100);
	add(*state, "watch_resumed", MINUTE, watch(*state, 6, 3, MINUTE));
	assert_contains(expect(*state, "rank_stalled", 6), "has since resumed");
}

static void suspension_is_a_cause_only_if_others_stall(void **state)
{
	assert_contains(expect(*state, "none", NONE), "Nothing is known of job 42");
	add(*state, "watch_suspended", 2200, watch(*state, 2, 5, 200));
	finding(*state, "link_down", "critical", -HOUR);
	assert_contains(expect(*state, "none", NONE), "suspended, not hung");
	stall(*state, 0, 5, 100);
	assert_contains(expect(*state, "rank_stalled", 2), "Rank 2 was suspended");
}

static void an_old_late_slight_or_unrelated_finding_is_no_cause(void **state)
{
	stall(*state, 0, 1, 0);
	finding(*state, "link_down", "critical", -MINUTE - 1);
	finding(*state, "link_down", "critical", WINDOW + 1);
	finding(*state, "counter_saturated", "info", 0);
	json_object_del(finding(*state, "port_inactive", "warning", 0), "group");
	add_node(*state, "idle", 0, 0);
	finding(*state, "link_down", "critical", 0);
	expect(*state, "rank_stalled", 0);
}

static void the_graver_finding_wins_at_either_edge(void **state)
{
	stall(*state, 0, 1, 0);
	finding(*state, "counter_rate", "warning", -MINUTE);
	expect(*state, "counter_rate", 0);
	json_object_del(finding(*state, "gpu_xid", "critical", WINDOW), "group");
	assert_contains(expect(*state, "gpu_xid", 0), "2.0 s before");
}

static void clocks_are_corrected_and_their_error_respected(void **state)
{
	struct scene *c = *state;

	stall(c, 0, 7, 130);
	add_node(c, "gpu2", 5 * MINUTE, 10);
	stall(c, 1, 7, 100);
	assert_contains(expect(c, "rank_stalled", 1), "Rank 1 on gpu2");
	json_object_set_new(c->node, "clock_error_ms", json_integer(30));
	expect(c, "rank_stalled", NONE);
	json_object_set_new(c->node, "version", json_integer(2));
	assert_null(explain_job("42", c->nodes, NULL));
}

static void the_rank_that_is_behind_is_named_whatever_the_timing(void **state)
{
	struct scene *c = *state;

	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		int ranks = 2 + (int)(next_random(&seed) % 15),
		    hung = (int)(next_random(&seed) % ranks);

		json_array_clear(c->nodes);
		for (int rank = 0; rank < ranks; rank++) {
			if (rank % 4 == 0)
				add_node(c, "gpu", (int64_t)(next_random(&seed) % HOUR) - HOUR / 2,
					 50);
			stall(c, rank, rank == hung ? 10 : 11,
			      (int64_t)(next_random(&seed) % WINDOW));
		}
		expect(c, "rank_stalled", hung);
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_rank_that_is_behind_and_the_port_before_it),
		CASE(a_group_and_the_gpus_read_as_parts),
		CASE(a_mount_can_stop_a_job),
		CASE(notes_stay_off_the_timeline),
		CASE(without_steps_the_first_to_fall_silent),
		CASE(beats_one_tick_apart_cannot_be_told_apart),
		CASE(a_rank_that_never_gave_a_step_is_behind),
		CASE(steps_of_another_watch_do_not_count),
		CASE(a_rank_that_is_behind_need_not_have_stalled_yet),
		CASE(a_death_comes_before_the_stalls_and_deaths_that_follow),
		CASE(a_rank_that_is_killed_for_hanging_has_hung),
		CASE(only_the_latest_trouble_counts),
		CASE(a_job_that_recovered_says_so),
		CASE(suspension_is_a_cause_only_if_others_stall),
		CASE(an_old_late_slight_or_unrelated_finding_is_no_cause),
		CASE(the_graver_finding_wins_at_either_edge),
		CASE(clocks_are_corrected_and_their_error_respected),
		CASE(the_rank_that_is_behind_is_named_whatever_the_timing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
