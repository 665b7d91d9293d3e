/* What a commit stores, and what a query finds. */
#include "journal_fixture.h"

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

static void a_folder_has_one_user(void **state)
{
	struct fixture *f = *state;

	assert_null(journal_open(f->folder, &f->limits, NOW, &f->err));
	assert_contains(f->err.text, "another agent");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_what_is_committed_is_seen_and_survives),
		TEST(queries_select_and_page),
		TEST(nothing_new_writes_nothing),
		TEST(changes_during_a_commit_wait_for_the_next),
		TEST(an_event_of_the_commit_shares_no_id),
		TEST(a_folder_has_one_user),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
