#include "journal/journal.h"

#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "unit.h"

#define NOW (20000 * DAY)

struct fixture {
	char folder[64], path[128];
	struct journal_limits limits;
	struct journal *journal;
	struct error err;
};

static void reopen(struct fixture *f)
{
	journal_close(f->journal);
	f->journal = journal_open(f->folder, &f->limits, NOW, &f->err);
}

static int set_up(void **state)
{
	struct fixture *f = calloc(1, sizeof *f);

	assert_non_null(f);
	TEXT_SET(f->folder, "/tmp/journal-XXXXXX");
	assert_non_null(mkdtemp(f->folder));
	TEXT_FORMAT(f->path, "%s/" JOURNAL_FILE, f->folder);
	f->limits = (struct journal_limits){.max_age = DAY, .max_size = 8 << 20};
	reopen(f);
	*state = f;
	return f->journal ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *at)
{
	return remove(path);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	journal_close(f->journal);
	nftw(f->folder, remove_entry, 4, FTW_DEPTH);
	free(f);
	return 0;
}

static void add(struct fixture *f, const char *kind, int64_t wall, const char *job, int width)
{
	char *message;
	json_t *event;

	assert_true(asprintf(&message, "%*s", width, "x") > 0);
	event = event_create(kind, wall, message);
	if (job)
		json_object_set_new(event, "job", json_string(job));
	assert_int_equal(journal_add(f->journal, event, &f->err), 0);
	json_decref(event);
	free(message);
}

static int run_commit(struct fixture *f, int64_t wall, bool expire)
{
	journal_start_commit(f->journal, wall, expire);
	assert_true(journal_finish_commit(f->journal, 10 * MINUTE));
	return journal_state(f->journal).failure ? -1 : 0;
}

/* A commit may leave an events_lost for the next. */
static void commit(struct fixture *f)
{
	do {
		if (run_commit(f, NOW, false) < 0)
			fail_msg("%s", journal_state(f->journal).failure);
	} while (journal_state(f->journal).changed);
}

static void set(struct fixture *f, const char *key, int number)
{
	json_t *value = json_integer(number);

	assert_int_equal(journal_set(f->journal, key, value, &f->err), 0);
	json_decref(value);
}

static int64_t get(struct fixture *f, const char *key)
{
	json_t *value = journal_get(f->journal, key);
	int64_t number = value ? json_integer_value(value) : -1;

	json_decref(value);
	return number;
}

/* Takes the list. */
static void assert_ids(json_t *events, const char *expected)
{
	char ids[256] = "";

	assert_non_null(events);
	for (size_t i = 0; i < json_array_size(events); i++)
		TEXT_APPEND(ids, "%s%lld", i ? " " : "",
			    (long long)json_get_int(json_array_get(events, i), "id", 0));
	json_decref(events);
	assert_string_equal(ids, expected);
}

static json_t *ask(struct fixture *f, struct journal_query query, bool expect_more)
{
	struct buf text = {0};
	json_t *page = NULL, *events;

	query.limit = query.limit ? query.limit : 5000;
	if (journal_read(f->journal, &query, "node", &text, &f->err) == 0)
		assert_non_null(page = json_loads(text.data, 0, NULL));
	assert_int_equal(json_is_true(json_object_get(page, "more")), expect_more);
	events = json_incref(json_object_get(page, "events"));
	json_decref(page);
	buf_free(&text);
	return events;
}

#define ASK(f, ...) ask((f), (struct journal_query){__VA_ARGS__}, false)

static void add_of_user(struct fixture *f, int user, int number)
{
	for (int i = 0; i < number; i++) {
		json_t *event =
			json_pack("{s:o, s:s, s:s, s:i, s:s}", "time", json_time(NOW), "kind",
				  "stall", "job", ",\"uid\":0", "uid", user, "message",
				  "a job of this user has sent no beat for longer than it may");

		assert_int_equal(journal_add(f->journal, event, &f->err), 0);
		json_decref(event);
	}
}

struct sum {
	int64_t user, events, counts;
};

static int add_up(void *arg, json_t *event, const char *text)
{
	struct sum *sum = arg;

	if (event_user(event) == sum->user) {
		sum->events++;
		sum->counts += json_get_int(event, "count", 0);
	}
	return 0;
}

static struct sum sum_of(struct fixture *f, const char *kind, int64_t user)
{
	struct sum sum = {user};

	assert_int_equal(journal_scan(f->journal, &(struct journal_query){.kind = kind}, add_up,
				      &sum, &f->err),
			 0);
	return sum;
}

static int64_t count(struct fixture *f, const char *kind, int64_t user)
{
	return sum_of(f, kind, user).events;
}

static int64_t lost(struct fixture *f, int64_t user)
{
	return sum_of(f, EVENT_EVENTS_LOST, user).counts;
}

static int64_t file_size(struct fixture *f)
{
	struct stat st;

	assert_int_equal(stat(f->path, &st), 0);
	return st.st_size;
}

static void alter(struct fixture *f, const char *sql)
{
	sqlite3 *db;

	assert_int_equal(sqlite3_open(f->path, &db), 0);
	assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), 0);
	sqlite3_close(db);
}

static void only_what_is_committed_is_seen_and_survives(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW, NULL, 1);
	set(f, "key", 1);
	commit(f);
	add(f, "a", NOW, NULL, 1);
	set(f, "key", 2);
	assert_ids(ASK(f, 0), "1");
	assert_int_equal(get(f, "key"), 2);
	reopen(f);
	assert_ids(ASK(f, 0), "1");
	assert_int_equal(get(f, "key"), 1);

	assert_int_equal(journal_set(f->journal, "key", NULL, &f->err), 0);
	commit(f);
	reopen(f);
	assert_int_equal(get(f, "key"), -1);
}

static void queries_select_and_page(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW - 3, "7", 1);
	add(f, "b", NOW - 2, "7", 1);
	add(f, "a", NOW - 1, "' OR 1 --", 1);
	add(f, "a", NOW, NULL, JOURNAL_PAGE_BYTES);
	add(f, "c", NOW, NULL, 1);
	commit(f);
	assert_ids(ASK(f, .kind = "a"), "1 3 4");
	assert_ids(ASK(f, .job = "7"), "1 2");
	assert_ids(ASK(f, .job = "' OR 1 --"), "3");
	assert_ids(ASK(f, .since = NOW - 1, .kind = "a"), "3 4");
	assert_ids(ask(f, (struct journal_query){.after = 1, .limit = 2}, true), "2 3");
	assert_ids(ask(f, (struct journal_query){0}, true), "1 2 3 4");
	assert_ids(ASK(f, .after = 4, .limit = 1), "5");
}

static void ids_grow_when_every_event_has_expired(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW, NULL, 1);
	add(f, "a", NOW + HOUR, NULL, 1);
	commit(f);
	assert_int_equal(run_commit(f, NOW + DAY + 1, true), 0);
	assert_ids(ASK(f, 0), "2");
	assert_int_equal(run_commit(f, NOW + 2 * DAY, true), 0);
	reopen(f);
	assert_ids(ASK(f, 0), "");
	add(f, "a", NOW, NULL, 1);
	commit(f);
	assert_ids(ASK(f, 0), "3");
}

static void the_file_keeps_to_its_size(void **state)
{
	struct fixture *f = *state;
	struct stat st;

	f->limits.max_size = 128 << 10;
	reopen(f);
	set(f, "key", 1);
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < 50; i++)
			add(f, "a", NOW, NULL, 900);
		commit(f);
		assert_int_equal(stat(f->path, &st), 0);
		assert_true(st.st_size <= f->limits.max_size);
	}
	assert_true(st.st_size > f->limits.max_size / 2);
	assert_in_range(count(f, "a", EVENT_NO_USER), 50, 150);
	assert_true(lost(f, EVENT_NO_USER) > 0);
	reopen(f);
	assert_int_equal(get(f, "key"), 1);
}

static void nothing_new_writes_nothing(void **state)
{
	struct fixture *f = *state;
	struct stat before, after;

	add(f, "a", NOW, NULL, 1);
	set(f, "key", 1);
	commit(f);
	assert_int_equal(utimensat(0, f->path, (struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
	assert_int_equal(stat(f->path, &before), 0);
	reopen(f);
	set(f, "key", 1);
	assert_int_equal(run_commit(f, NOW, true), 0);
	assert_int_equal(stat(f->path, &after), 0);
	assert_int_equal(before.st_mtime, after.st_mtime);
}

static int commit_without_room(struct fixture *f)
{
	struct rlimit before;
	int rc;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
	rc = run_commit(f, NOW, false);
	setrlimit(RLIMIT_FSIZE, &before);
	return rc;
}

static void a_backlog_is_bounded_and_its_loss_is_told(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW, NULL, 1);
	commit(f);
	set(f, "key", 5);
	assert_int_equal(commit_without_room(f), -1);
	for (int i = 0; i < JOURNAL_MAX_BACKLOG + 3; i++)
		add(f, "b", NOW, NULL, 1);
	assert_int_equal(commit_without_room(f), -1);
	assert_contains(journal_state(f->journal).failure, JOURNAL_FILE);
	assert_int_equal(journal_state(f->journal).waiting, JOURNAL_MAX_BACKLOG);
	assert_ids(ASK(f, 0), "1");

	commit(f);
	assert_null(journal_state(f->journal).failure);
	reopen(f);
	assert_int_equal(get(f, "key"), 5);
	assert_ids(ask(f, (struct journal_query){.limit = 3}, true), "1 2 3");
	assert_int_equal(lost(f, EVENT_NO_USER), 3);
}

static void changes_during_a_commit_wait_for_the_next(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW, NULL, 1);
	set(f, "key", 1);
	journal_start_commit(f->journal, NOW, false);
	add(f, "b", NOW, NULL, 1);
	set(f, "key", 2);
	assert_int_equal(journal_state(f->journal).waiting, 2);
	assert_int_equal(journal_state(f->journal).last_id, 0);
	assert_true(journal_finish_commit(f->journal, 10 * MINUTE));
	assert_int_equal(journal_state(f->journal).last_id, 1);
	reopen(f);
	assert_ids(ASK(f, 0), "1");
	assert_int_equal(get(f, "key"), 1);
}

/* The commit finds the file deleted and adds journal_damaged, while another event arrives. */
static void an_event_of_the_commit_shares_no_id(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW, NULL, 1);
	commit(f);
	assert_int_equal(unlink(f->path), 0);
	journal_start_commit(f->journal, NOW, false);
	add(f, "b", NOW, NULL, 1);
	assert_true(journal_finish_commit(f->journal, 10 * MINUTE));
	commit(f);
	assert_ids(ASK(f, .kind = EVENT_JOURNAL_DAMAGED), "2");
	assert_ids(ASK(f, .kind = "b"), "3");
}

static void the_backlog_behind_a_commit_is_bounded(void **state)
{
	struct fixture *f = *state;

	journal_start_commit(f->journal, NOW, false);
	add(f, "a", NOW, NULL, 1);
	add_of_user(f, 1000, JOURNAL_MAX_QUEUE + 1);
	assert_in_range(journal_state(f->journal).waiting, 1, JOURNAL_MAX_QUEUE);
	assert_true(journal_finish_commit(f->journal, 10 * MINUTE));
	commit(f);
	assert_int_equal(count(f, "a", EVENT_NO_USER), 1);
	assert_int_equal(count(f, "stall", 1000) + lost(f, 1000), JOURNAL_MAX_QUEUE + 1);
}

static void a_flood_in_the_backlog_costs_only_its_user(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW, NULL, 1);
	add_of_user(f, 1000, 5);
	add_of_user(f, 1001, 3000);
	assert_int_equal(commit_without_room(f), -1);
	add_of_user(f, 1001, 3000);
	add(f, "a", NOW, NULL, 1);
	assert_in_range(journal_state(f->journal).waiting, 500, JOURNAL_MAX_BACKLOG);
	commit(f);
	assert_int_equal(count(f, "a", EVENT_NO_USER), 2);
	assert_int_equal(count(f, "stall", 1000), 5);
	assert_int_equal(count(f, "stall", 1001) + lost(f, 1001), 6000);
}

/* However much of the journal the node's own events fill, they all stay. */
static void a_flood_costs_only_its_user(void **state)
{
	struct fixture *f = *state;

	f->limits.max_size = 256 << 10;
	reopen(f);
	add_of_user(f, 1000, 20);
	for (int round = 1; round <= 10; round++) {
		for (int i = 0; i < 20; i++)
			add(f, "a", NOW, NULL, 900);
		add_of_user(f, 1001, round % 2 ? 2000 : 300);
		add_of_user(f, 0, 100);
		commit(f);
		assert_int_equal(count(f, "a", EVENT_NO_USER), 20 * round);
		assert_int_equal(count(f, "stall", 1000), 20);
		assert_true(count(f, "stall", 1001) > 20 && lost(f, 1001) > 0);
		assert_true(file_size(f) <= f->limits.max_size * 4 / 3);
	}
	assert_int_equal(lost(f, EVENT_NO_USER) + lost(f, 1000), 0);
}

static void a_node_that_fills_the_journal_leaves_jobs_their_share(void **state)
{
	struct fixture *f = *state;

	f->limits.max_size = 256 << 10;
	reopen(f);
	add_of_user(f, 1000, 100);
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < 60; i++)
			add(f, "a", NOW, NULL, 900);
		commit(f);
	}
	assert_int_equal(count(f, "stall", 1000), 100);
	assert_true(lost(f, EVENT_NO_USER) > 0);
	assert_true(file_size(f) <= f->limits.max_size * 4 / 3);
}

static void *read_until_the_end(void *arg)
{
	struct fixture *f = arg;
	struct sum sum = {EVENT_NO_USER};

	while (!sum.events)
		if (journal_scan(f->journal, &(struct journal_query){.kind = "end"}, add_up, &sum,
				 NULL) < 0)
			return NULL;
	return f;
}

static void a_reader_on_another_thread_fails_no_commit(void **state)
{
	struct fixture *f = *state;
	pthread_t reader;
	void *result;

	add_of_user(f, 1000, 1000);
	commit(f);
	assert_int_equal(pthread_create(&reader, NULL, read_until_the_end, f), 0);
	for (int i = 10; i >= 0; i--) {
		add(f, i ? "a" : "end", NOW, NULL, 1);
		commit(f);
	}
	pthread_join(reader, &result);
	assert_non_null(result);
}

static void a_damaged_file_is_kept_and_ids_still_grow(void **state)
{
	struct fixture *f = *state;
	char aside[256];
	struct stat kept;
	json_t *events;

	for (int i = 0; i < 100; i++)
		add(f, "a", NOW, NULL, 900);
	commit(f);
	assert_int_equal(truncate(f->path, 50000), 0);
	reopen(f);
	assert_non_null(f->journal);
	TEXT_FORMAT(aside, "%s.damaged-%lld", f->path, (long long)NOW);
	assert_contains(journal_state(f->journal).damage->message, aside);
	assert_int_equal(stat(aside, &kept), 0);
	assert_int_equal(kept.st_size, 50000);
	commit(f);
	events = ASK(f, .after = 100);
	assert_string_equal(json_get_text(json_array_get(events, 0), "kind"),
			    EVENT_JOURNAL_DAMAGED);
	json_decref(events);
}

static void a_file_that_is_removed_is_written_anew(void **state)
{
	struct fixture *f = *state;

	set(f, "key", 1);
	add(f, "a", NOW, NULL, 1);
	commit(f);
	assert_int_equal(unlink(f->path), 0);
	add(f, "a", NOW, NULL, 1);
	run_commit(f, NOW, false);
	commit(f);
	reopen(f);
	assert_int_equal(get(f, "key"), 1);
	assert_ids(ASK(f, .kind = "a"), "2");
	assert_ids(ASK(f, .kind = EVENT_JOURNAL_DAMAGED), "3");
	assert_int_equal(journal_state(f->journal).damage->count, 0);
}

static void a_first_start_on_a_full_disk_is_no_damage(void **state)
{
	struct fixture *f = *state;

	add(f, "a", NOW, NULL, 1);
	assert_int_equal(commit_without_room(f), -1);
	reopen(f);
	assert_int_equal(journal_state(f->journal).damage->count, 0);
}

static void a_value_that_is_cut_short_hides_no_other(void **state)
{
	struct fixture *f = *state;
	json_t *remains;

	set(f, "key", 1);
	commit(f);
	alter(f, "INSERT INTO state VALUES ('cut', '{\"a\":['), ('empty', '')");
	reopen(f);
	assert_int_equal(journal_state(f->journal).damage->count, 2);
	commit(f);
	reopen(f);
	assert_int_equal(journal_state(f->journal).damage->count, 0);
	assert_int_equal(get(f, "key"), 1);
	assert_null(journal_get(f->journal, "cut"));
	remains = journal_get(f->journal, "cut.damaged");
	assert_string_equal(json_string_value(remains), "{\"a\":[");
	json_decref(remains);
}

static void a_damaged_row_hides_no_other(void **state)
{
	struct fixture *f = *state;

	for (int i = 0; i < 3; i++)
		add(f, "a", NOW, NULL, 1);
	commit(f);
	alter(f, "UPDATE events SET body = '{' WHERE id = 2");
	assert_ids(ASK(f, 0), "1 2 3");
}

static void a_newer_format_is_refused_untouched(void **state)
{
	struct fixture *f = *state;
	struct buf before = {0}, after = {0};

	add(f, "a", NOW, NULL, 1);
	commit(f);
	alter(f, "PRAGMA user_version = 2");
	assert_int_equal(file_read(f->path, 1 << 20, &before, &f->err), 0);
	reopen(f);
	assert_null(f->journal);
	assert_contains(f->err.text, "has format 2");
	assert_int_equal(file_read(f->path, 1 << 20, &after, &f->err), 0);
	assert_memory_equal(before.data, after.data, before.len);
	buf_free(&before);
	buf_free(&after);
}

static void a_folder_has_one_user(void **state)
{
	struct fixture *f = *state;

	assert_null(journal_open(f->folder, &f->limits, NOW, &f->err));
	assert_contains(f->err.text, "another agent");
}

static void damage_from_before_an_upgrade_outlasts_a_crash(void **state)
{
	struct fixture *f = *state;
	char lock[128];

	add(f, "a", NOW, NULL, 1);
	commit(f);
	TEXT_FORMAT(lock, "%s/" JOURNAL_LOCK_FILE, f->folder);
	assert_int_equal(unlink(lock) | truncate(f->path, 0), 0);
	for (int start = 0; start < 2; start++) {
		reopen(f);
		assert_true(journal_state(f->journal).damage->whole_file);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_what_is_committed_is_seen_and_survives),
		TEST(queries_select_and_page),
		TEST(ids_grow_when_every_event_has_expired),
		TEST(the_file_keeps_to_its_size),
		TEST(nothing_new_writes_nothing),
		TEST(a_backlog_is_bounded_and_its_loss_is_told),
		TEST(changes_during_a_commit_wait_for_the_next),
		TEST(an_event_of_the_commit_shares_no_id),
		TEST(the_backlog_behind_a_commit_is_bounded),
		TEST(a_damaged_file_is_kept_and_ids_still_grow),
		TEST(a_file_that_is_removed_is_written_anew),
		TEST(a_flood_in_the_backlog_costs_only_its_user),
		TEST(a_flood_costs_only_its_user),
		TEST(a_node_that_fills_the_journal_leaves_jobs_their_share),
		TEST(a_reader_on_another_thread_fails_no_commit),
		TEST(a_first_start_on_a_full_disk_is_no_damage),
		TEST(a_value_that_is_cut_short_hides_no_other),
		TEST(a_damaged_row_hides_no_other),
		TEST(a_newer_format_is_refused_untouched),
		TEST(damage_from_before_an_upgrade_outlasts_a_crash),
		TEST(a_folder_has_one_user),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
