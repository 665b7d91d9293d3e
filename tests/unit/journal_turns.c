/* Reads and commits take turns at the journal's one connection. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sqlite3.h>

#include "journal_fixture.h"

/* SQLite's hooks and the clock take no argument of ours. */
static sem_t held, released;
static _Thread_local time_t wall_lag, monotonic_lag;

/*
 * The linker sends the journal's calls here. To the kernel, a deadline by a clock that lags looks
 * as if that clock had moved on during the wait.
 */
int real_clock(clockid_t id, struct timespec *now) __asm__("__real_clock_gettime");
int lagging_clock(clockid_t id, struct timespec *now) __asm__("__wrap_clock_gettime");

int lagging_clock(clockid_t id, struct timespec *now)
{
	int rc = real_clock(id, now);

	now->tv_sec -= id == CLOCK_REALTIME ? wall_lag : monotonic_lag;
	return rc;
}

static int hold_commit(void *arg)
{
	sem_post(&held);
	sem_wait(&released);
	usleep(200000); /* so that a read which starts at the release has to wait */
	return 0;
}

static int hook_connection(sqlite3 *db, char **error, const void *api)
{
	sqlite3_commit_hook(db, hold_commit, NULL);
	return SQLITE_OK;
}

static void a_read_waits_for_a_commit_by_the_monotonic_clock(void **state)
{
	struct fixture *f = *state;
	struct sum sum = {0};

	add(f, "a", NOW, NULL, 1);
	commit(f);
	assert_int_equal(sem_init(&held, 0, 0) | sem_init(&released, 0, 0), 0);
	sqlite3_auto_extension((void (*)(void))hook_connection);
	reopen(f);
	sqlite3_reset_auto_extension();
	add(f, "a", NOW, NULL, 1);
	journal_start_commit(f->journal, NOW, false);
	sem_wait(&held);

	monotonic_lag = 5;
	assert_int_equal(
		journal_scan(f->journal, &(struct journal_query){0}, add_up, &sum, &f->err), -1);
	assert_int_equal(errno, EBUSY);

	monotonic_lag = -HOUR / SECOND; /* however slow the disk is */
	wall_lag = HOUR / SECOND;
	sem_post(&released);
	assert_ids(ASK(f, 0), "1 2");
	wall_lag = monotonic_lag = 0;
	assert_true(journal_finish_commit(f->journal, 10 * MINUTE));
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_read_waits_for_a_commit_by_the_monotonic_clock),
		TEST(a_reader_on_another_thread_fails_no_commit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
