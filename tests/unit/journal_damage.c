/* A journal that is damaged, removed or of a newer format. */
#include <sqlite3.h>

#include "base/file.h"
#include "journal_fixture.h"

static void alter(struct fixture *f, const char *sql)
{
	sqlite3 *db;

	assert_int_equal(sqlite3_open(f->path, &db), 0);
	assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), 0);
	sqlite3_close(db);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_damaged_file_is_kept_and_ids_still_grow),
		TEST(a_file_that_is_removed_is_written_anew),
		TEST(a_first_start_on_a_full_disk_is_no_damage),
		TEST(a_value_that_is_cut_short_hides_no_other),
		TEST(a_damaged_row_hides_no_other),
		TEST(a_newer_format_is_refused_untouched),
		TEST(damage_from_before_an_upgrade_outlasts_a_crash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
