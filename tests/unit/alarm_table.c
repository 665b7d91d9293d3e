#include "unit.h"

#include <errno.h>
#include <stdlib.h>

#include "alarm/outbox.h"
#include "alarm/table.h"
#include "base/text.h"
#include "source/rdma/codes.h"

enum { HEALTHY = -1 };

struct scene {
	struct alarm_table *table;
	struct alarm_table_rules rules;
	struct instant now;
	bool muted;
	json_t *notices; /* of the last step */
	char said[512];
};

static int set_up(void **state)
{
	struct scene *scene = *state = calloc(1, sizeof *scene);

	scene->rules = (struct alarm_table_rules){10 * SECOND, MINUTE, HOUR};
	scene->table = alarm_table_create(&scene->rules);
	scene->now = (struct instant){DAY, 20000 * DAY};
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	alarm_table_destroy(scene->table);
	json_decref(scene->notices);
	free(scene);
	return 0;
}

/* The notices that are due after that time, as in "firing critical repeat; ". */
static const char *after(struct scene *scene, int64_t time)
{
	json_t *node = json_pack("{s:s}", "node", "gpu001"), *notice;
	size_t i;

	scene->now.mono += time;
	scene->now.wall += time;
	json_decref(scene->notices);
	scene->notices = json_array();
	assert_int_equal(
		alarm_table_advance(scene->table, node, scene->muted, scene->now, scene->notices),
		0);
	assert_true(alarm_table_due(scene->table, scene->muted) > scene->now.mono);
	json_decref(node);
	scene->said[0] = '\0';
	json_array_foreach (scene->notices, i, notice)
		TEXT_APPEND(scene->said, "%s %s%s%s; ", json_get_text(notice, "status"),
			    json_get_text(json_object_get(notice, "labels"), "severity"),
			    json_is_true(json_object_get(notice, "repeat")) ? " repeat" : "",
			    json_is_true(json_object_get(notice, "quiet")) ? " quiet" : "");
	return scene->said;
}

static const char *judge_with_jobs(struct scene *scene, int severity, const char *jobs)
{
	struct finding finding = {&code_link_down, (enum severity)severity, "mlx5_4:1"};
	struct judgement judgement = {.findings = {&finding, severity != HEALTHY}};

	TEXT_SET(finding.jobs, jobs);
	assert_int_equal(alarm_table_judged(scene->table, &judgement, scene->now), 0);
	return after(scene, 0);
}

static const char *judge(struct scene *scene, int severity)
{
	return judge_with_jobs(scene, severity, "");
}

static void raise_it(struct scene *scene, int severity)
{
	assert_string_equal(judge(scene, severity), "");
	assert_contains(after(scene, scene->rules.wait), "firing");
}

static void restart(struct scene *scene, int64_t away)
{
	json_t *saved = alarm_table_save(scene->table, scene->now);

	alarm_table_destroy(scene->table);
	scene->table = alarm_table_create(&scene->rules);
	scene->now = (struct instant){5 * SECOND, scene->now.wall + away};
	assert_int_equal(alarm_table_restore(scene->table, saved, scene->now), 0);
	json_decref(saved);
}

static void a_refresh_is_quiet_and_delays_no_repeat(void **state)
{
	struct scene *scene = *state;

	scene->rules.refresh = 25 * MINUTE;
	restart(scene, 0);
	raise_it(scene, SEVERITY_CRITICAL);
	alarm_table_take_changed(scene->table);
	assert_int_equal(alarm_table_due(scene->table, false), scene->now.mono + 25 * MINUTE);
	for (int round = 0; round < 2; round++)
		assert_string_equal(after(scene, 25 * MINUTE), "firing critical repeat quiet; ");
	assert_false(alarm_table_take_changed(scene->table));
	assert_string_equal(after(scene, 10 * MINUTE), "firing critical repeat; ");
	assert_string_equal(after(scene, 25 * MINUTE - 1), "");
	assert_string_equal(judge(scene, HEALTHY), "resolved critical; ");
	assert_int_equal(alarm_table_due(scene->table, false), ALARM_TABLE_NEVER);
}

static void it_waits_fires_repeats_and_resolves(void **state)
{
	struct scene *scene = *state;

	for (int round = 0; round < 2; round++) {
		assert_string_equal(judge(scene, SEVERITY_CRITICAL), "");
		assert_int_equal(alarm_table_due(scene->table, false),
				 scene->now.mono + 10 * SECOND);
		assert_string_equal(after(scene, 10 * SECOND - 1), "");
		assert_string_equal(after(scene, 1), "firing critical; ");
		assert_string_equal(after(scene, HOUR - 1), "");
		assert_string_equal(after(scene, 1), "firing critical repeat; ");
		assert_string_equal(judge(scene, HEALTHY), "resolved critical; ");
		assert_int_equal(alarm_table_due(scene->table, false), ALARM_TABLE_NEVER);
	}
}

static void a_blip_and_a_note_say_nothing(void **state)
{
	struct scene *scene = *state;

	judge(scene, SEVERITY_CRITICAL);
	after(scene, 9 * SECOND);
	assert_string_equal(judge(scene, HEALTHY), "");
	judge(scene, SEVERITY_CRITICAL);
	assert_string_equal(after(scene, 9 * SECOND), "");
	assert_string_equal(judge(scene, SEVERITY_INFO), "");
	assert_string_equal(after(scene, DAY), "");
}

static void labels_stay_fixed_but_a_new_severity_is_told_at_once(void **state)
{
	struct scene *scene = *state;

	judge_with_jobs(scene, SEVERITY_WARNING, "slurm:7");
	after(scene, MINUTE);
	assert_string_equal(judge(scene, SEVERITY_WARNING), "");
	assert_string_equal(judge(scene, SEVERITY_CRITICAL),
			    "resolved warning quiet; firing critical; ");
	assert_string_equal(
		json_get_text(json_object_get(json_array_get(scene->notices, 0), "labels"), "jobs"),
		"slurm:7");
}

static void a_silence_holds_alarms_back_until_it_ends(void **state)
{
	struct scene *scene = *state;

	scene->muted = true;
	judge(scene, SEVERITY_WARNING);
	assert_string_equal(after(scene, DAY), "");
	scene->muted = false;
	assert_string_equal(after(scene, 0), "firing warning; ");
	scene->muted = true;
	assert_string_equal(after(scene, HOUR), "firing warning repeat quiet; ");
	scene->muted = false;
	assert_string_equal(after(scene, SECOND), "firing warning repeat; ");
	scene->muted = true;
	assert_string_equal(judge(scene, SEVERITY_CRITICAL), "");
	assert_string_equal(judge(scene, HEALTHY), "resolved warning; ");
}

static void only_a_lasting_unknown_alarms(void **state)
{
	struct judgement judgement = {VERDICT_UNKNOWN, "no document of the spec fits"};
	struct scene *scene = *state;

	alarm_table_judged(scene->table, &judgement, scene->now);
	assert_string_equal(after(scene, MINUTE - 1), "");
	assert_string_equal(after(scene, 1), "firing warning; ");
	assert_string_equal(judge(scene, HEALTHY), "resolved warning; ");
}

static void a_restart_neither_repeats_nor_forgets(void **state)
{
	struct scene *scene = *state;

	raise_it(scene, SEVERITY_CRITICAL);
	restart(scene, 20 * MINUTE);
	assert_string_equal(judge(scene, SEVERITY_CRITICAL), "");
	assert_string_equal(after(scene, 40 * MINUTE), "firing critical repeat; ");
	restart(scene, -DAY);
	assert_string_equal(after(scene, HOUR), "firing critical repeat; ");
	assert_string_equal(judge(scene, HEALTHY), "resolved critical; ");
}

static int start_alarm(struct scene *scene, int number, int64_t ttl)
{
	json_t *event = event_create(EVENT_WATCH_STALLED, scene->now.wall, "it stalled");
	char subject[16];
	int rc;

	TEXT_FORMAT(subject, "%d", number);
	event_start_alarm(event, "Stall", subject, SEVERITY_WARNING);
	json_object_set_new(event, "rank", json_integer(number));
	json_object_set_new(json_object_get(event, "alarm"), "ttl_ms", json_integer(ttl));
	rc = alarm_table_event(scene->table, event, scene->now);
	json_decref(event);
	return rc;
}

static void events_start_and_end_alarms(void **state)
{
	struct scene *scene = *state;
	json_t *end = event_create(EVENT_WATCH_RESUMED, 0, "it goes on");

	start_alarm(scene, 3, 0);
	assert_string_equal(after(scene, MINUTE), "firing warning; ");
	assert_string_equal(
		json_get_text(json_object_get(json_array_get(scene->notices, 0), "labels"), "rank"),
		"3");
	assert_string_equal(judge(scene, HEALTHY), "");
	event_end_alarm(end, "Stall", "3");
	alarm_table_event(scene->table, end, scene->now);
	assert_string_equal(after(scene, 0), "resolved warning; ");
	json_decref(end);

	start_alarm(scene, 4, 10 * MINUTE);
	assert_string_equal(after(scene, 0), "firing warning; ");
	restart(scene, MINUTE);
	assert_string_equal(after(scene, 9 * MINUTE - 1), "");
	assert_string_equal(after(scene, 1), "resolved warning; ");
}

static void a_flood_of_events_keeps_no_finding_out(void **state)
{
	struct scene *scene = *state;

	for (int i = 0; i < ALARM_TABLE_MAX_EVENT_ALARMS; i++)
		assert_int_equal(start_alarm(scene, i, 0), 0);
	assert_int_equal(start_alarm(scene, -1, 0), -1);
	assert_int_equal(errno, ENOSPC);
	judge(scene, SEVERITY_CRITICAL);
	assert_int_equal(alarm_table_end(scene->table, "Stall", NULL),
			 ALARM_TABLE_MAX_EVENT_ALARMS);
	assert_string_equal(after(scene, MINUTE), "firing critical; ");
}

/* Starts alarms for that user up to the limit, and returns how many there were. */
static int fill_places(struct scene *scene, int user)
{
	for (int count = 0;; count++) {
		json_t *event = json_pack("{s:s, s:i}", "kind", "watch_stalled", "uid", user);
		char subject[32];
		int rc;

		TEXT_FORMAT(subject, "%d.%d", user, count);
		event_start_alarm(event, "Stall", subject, SEVERITY_WARNING);
		rc = alarm_table_event(scene->table, event, scene->now);
		json_decref(event);
		if (rc < 0)
			return count;
	}
}

static void no_user_takes_the_places_of_another_or_of_the_agent(void **state)
{
	struct scene *scene = *state;

	assert_int_equal(fill_places(scene, 1000), ALARM_TABLE_MAX_EVENT_ALARMS / 2);
	restart(scene, MINUTE);
	assert_int_equal(fill_places(scene, 1000), ALARM_TABLE_MAX_EVENT_ALARMS / 2);
	assert_int_equal(fill_places(scene, 1001), ALARM_TABLE_MAX_EVENT_ALARMS / 4);
	for (int user = 1002; user < 1020; user++)
		assert_true(fill_places(scene, user) >= ALARM_TABLE_LEAST_PER_USER);
	assert_int_equal(start_alarm(scene, 1, 0), 0);
}

static int allocations_left;

static void *failing_malloc(size_t size)
{
	return allocations_left-- == 0 ? NULL : malloc(size);
}

static void an_alarm_that_memory_failed_is_late_but_not_lost(void **state)
{
	struct finding finding = {&code_link_down, SEVERITY_CRITICAL, "mlx5_4:1"};
	struct judgement judgement = {.findings = {&finding, 1}};
	struct scene *scene = *state;

	allocations_left = -1;
	for (int at = 0; allocations_left < 0; at++) {
		json_t *node = json_object(), *notices = json_array();

		judge(scene, SEVERITY_CRITICAL);
		scene->now.mono += MINUTE;
		allocations_left = at;
		json_set_alloc_funcs(failing_malloc, free);
		alarm_table_judged(scene->table, &judgement, scene->now);
		alarm_table_advance(scene->table, node, false, scene->now, notices);
		json_decref(alarm_table_save(scene->table, scene->now));
		json_set_alloc_funcs(malloc, free);
		assert_string_equal(judge(scene, SEVERITY_CRITICAL),
				    json_array_size(notices) ? "" : "firing critical; ");
		assert_string_equal(judge(scene, HEALTHY), "resolved critical; ");
		json_decref(notices);
		json_decref(node);
	}
}

static void add(struct outbox *outbox, const char *id, bool repeat, int number)
{
	json_t *notice = json_pack("{s:s, s:b, s:i}", "id", id, "repeat", repeat, "n", number);

	outbox_add(outbox, notice);
	json_decref(notice);
}

static void a_full_outbox_keeps_the_last_word_on_each_alarm(void **state)
{
	struct outbox outbox = {json_array()};

	add(&outbox, "steady", false, 0);
	add(&outbox, "steady", true, 1);
	assert_int_equal(json_array_size(outbox.notices), 1);
	for (int i = 1; i <= OUTBOX_LIMIT + 9; i++)
		add(&outbox, "flapping", false, i);
	assert_int_equal(json_array_size(outbox.notices), OUTBOX_LIMIT);
	assert_int_equal(outbox.dropped, 10);
	assert_string_equal(json_get_text(json_array_get(outbox.notices, 0), "id"), "steady");
	assert_int_equal(json_get_int(json_array_get(outbox.notices, 1), "n", 0), 11);
	json_decref(outbox.notices);
}

static void add_of_user(struct outbox *outbox, int user, int number)
{
	json_t *notice =
		json_pack("{s:o, s:i}", "id", json_sprintf("%d.%d", user, number), "uid", user);

	outbox_add(outbox, notice);
	json_decref(notice);
}

static void a_flood_neither_delays_nor_displaces_other_notices(void **state)
{
	static const char *const first[] = {"1000.0", "link", "link", "1001.0"};
	struct outbox outbox = {json_array()};

	for (int i = 0; i < OUTBOX_LIMIT; i++)
		add_of_user(&outbox, 1000, i);
	outbox.in_flight = 1;
	add_of_user(&outbox, 1001, 0);
	add(&outbox, "link", false, 1);
	for (int i = 0; i < OUTBOX_LIMIT; i++)
		add_of_user(&outbox, 1000, 1);
	add(&outbox, "link", false, 2);
	for (size_t i = 0; i < 4; i++)
		assert_string_equal(json_get_text(json_array_get(outbox.notices, i), "id"),
				    first[i]);
	assert_int_equal(json_get_int(json_array_get(outbox.notices, 2), "n", 0), 2);
	assert_int_equal(json_array_size(outbox.notices), OUTBOX_LIMIT);
	json_decref(outbox.notices);
}

static void retries_back_off_and_recover(void **state)
{
	static const int64_t waits[] = {500, 1000, 2000, 4000, 8000, 16000, 30000, 30000};
	struct outbox outbox = {json_array()};

	add(&outbox, "a", false, 0);
	for (size_t i = 0; i < sizeof waits / sizeof waits[0]; i++) {
		outbox.in_flight = 1;
		outbox_settle(&outbox, 0, 0, DAY);
		assert_int_equal(outbox.retry_at, DAY + waits[i]);
	}
	outbox.in_flight = 1;
	outbox_settle(&outbox, 0, HOUR, DAY);
	assert_int_equal(outbox.retry_at, DAY + 5 * MINUTE);
	outbox.in_flight = 1;
	outbox_settle(&outbox, 1, 0, DAY);
	assert_int_equal(outbox.retry_at, 0);
	assert_false(outbox_waiting(&outbox));
	json_decref(outbox.notices);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(it_waits_fires_repeats_and_resolves),
		SCENE(a_refresh_is_quiet_and_delays_no_repeat),
		SCENE(a_blip_and_a_note_say_nothing),
		SCENE(labels_stay_fixed_but_a_new_severity_is_told_at_once),
		SCENE(a_silence_holds_alarms_back_until_it_ends),
		SCENE(only_a_lasting_unknown_alarms),
		SCENE(a_restart_neither_repeats_nor_forgets),
		SCENE(events_start_and_end_alarms),
		SCENE(a_flood_of_events_keeps_no_finding_out),
		SCENE(no_user_takes_the_places_of_another_or_of_the_agent),
		SCENE(an_alarm_that_memory_failed_is_late_but_not_lost),
		cmocka_unit_test(a_full_outbox_keeps_the_last_word_on_each_alarm),
		cmocka_unit_test(a_flood_neither_delays_nor_displaces_other_notices),
		cmocka_unit_test(retries_back_off_and_recover),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
