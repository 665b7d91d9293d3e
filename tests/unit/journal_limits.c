/* The journal's age and size, the backlog in memory, and whose events go first. */
#include "journal_fixture.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ids_grow_when_every_event_has_expired),
		TEST(the_file_keeps_to_its_size),
		TEST(a_backlog_is_bounded_and_its_loss_is_told),
		TEST(the_backlog_behind_a_commit_is_bounded),
		TEST(a_flood_in_the_backlog_costs_only_its_user),
		TEST(a_flood_costs_only_its_user),
		TEST(a_node_that_fills_the_journal_leaves_jobs_their_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
