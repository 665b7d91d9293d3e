/* The pool and its renewer on a real store, under a clock that the tests set. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "lease/renewer.h"
#include "unit.h"

#define START (20000 * DAY)
#define WEEK (7 * DAY)

struct world {
	char folder[32], path[64];
	struct key_range range;
	struct lease_config config;
	struct lease_renewer renewer;
	struct instant now;
};

static void ignore(const char *format, ...)
{
}

static int job_1_runs(const atomic_bool *cancel, struct job_table *jobs, struct error *err)
{
	return job_table_parse("1 0 RUNNING\n", jobs, err);
}

static int no_answer(const atomic_bool *cancel, struct job_table *jobs, struct error *err)
{
	return error_set(err, "no answer");
}

static int set_up(void **state)
{
	struct world *world = *state = calloc(1, sizeof *world);

	*world = (struct world){"/dev/shm/rs-XXXXXX", .range = {1, 3}, .now = {DAY, START}};
	assert_non_null(mkdtemp(world->folder));
	TEXT_FORMAT(world->path, "%s/leases.db", world->folder);
	world->config = (struct lease_config){{world->path},
					      {KIND_PKEY, {&world->range, 1}, WEEK, 5 * MINUTE},
					      2 * HOUR,
					      30 * SECOND};
	world->renewer = (struct lease_renewer){
		lease_manager_create(&world->config, NULL, ignore, NULL), NULL, ignore};
	return world->renewer.manager ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return remove(path);
}

static int tear_down(void **state)
{
	struct world *world = *state;
	int rc;

	lease_renewer_free(&world->renewer);
	lease_manager_destroy(world->renewer.manager);
	rc = nftw(world->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	free(world);
	return rc;
}

/* The first key, or 0 if the pool is empty. */
static int64_t acquire(struct world *world, const char *owner, size_t count)
{
	struct lease_request request = {owner, count, NULL, NO_USER};
	struct lease lease;
	int rc = lease_manager_acquire(world->renewer.manager, &request, world->now.wall, &lease,
				       NULL);
	int64_t key = rc == 0 ? lease.keys[0].id : 0;

	assert_true(rc >= 0);
	lease_free(&lease);
	return key;
}

static void renew(struct world *world, const char *owner)
{
	struct lease lease;

	assert_int_equal(
		lease_manager_renew(world->renewer.manager, owner, world->now.wall, &lease, NULL),
		0);
	lease_free(&lease);
}

static int release(struct world *world, const char *owner, const struct lease *seen)
{
	return lease_manager_release(world->renewer.manager, owner, seen, world->now.wall, NULL);
}

/* Lets time pass and the wall clock jump, makes a round, and returns how many leases are left. */
static int64_t after(struct world *world, int64_t passed, int64_t jump)
{
	world->now.mono += passed;
	world->now.wall += passed + jump;
	lease_renewer_round(&world->renewer, world->now);
	assert_string_equal(world->renewer.status.problems[DUTY_SWEEP].text, "");
	return world->renewer.status.leases;
}

static void quarantine_ends_on_time(void **state)
{
	struct world *world = *state;

	assert_int_equal(acquire(world, "a", 3), 1);
	assert_int_equal(release(world, "a", NULL), 0);
	after(world, 5 * MINUTE - 1, 0);
	assert_int_equal(acquire(world, "b", 1), 0);
	after(world, 1, 0);
	assert_int_equal(acquire(world, "b", 1), 1);
}

static void a_key_freed_in_the_future_comes_back(void **state)
{
	struct world *world = *state;

	after(world, 0, 3650 * DAY);
	acquire(world, "a", 3);
	release(world, "a", NULL);
	after(world, 0, -3650 * DAY);
	assert_int_equal(acquire(world, "b", 1), 0);
	after(world, 5 * MINUTE, 0);
	assert_int_equal(acquire(world, "b", 3), 1);
}

static void a_lease_is_freed_a_whole_lease_after_it_expired(void **state)
{
	struct world *world = *state;

	acquire(world, "a", 1);
	assert_int_equal(after(world, WEEK, 0), 1);
	assert_int_equal(world->renewer.status.usage.expired, 1);
	assert_int_equal(after(world, WEEK - 1, 0), 1);
	assert_int_equal(after(world, 1, 0), 0);
	assert_int_equal(world->renewer.status.usage.resting, 1);
}

static void an_outage_starts_the_count_anew(void **state)
{
	struct world *world = *state;

	acquire(world, "a", 1);
	assert_int_equal(after(world, WEEK, 0), 1);
	lease_renewer_free(&world->renewer);
	assert_int_equal(after(world, 10 * WEEK, 0), 1);
	assert_int_equal(after(world, WEEK - 1, 0), 1);
	assert_int_equal(after(world, 1, 0), 0);
}

/* The owner renews just within each lease, and every round finds the clock far ahead of that. */
static void no_jump_takes_a_lease_that_is_renewed(void **state)
{
	struct world *world = *state;
	uint64_t seed = 1;

	acquire(world, "a", 1);
	for (int i = 0; i < 200; i++) {
		int64_t jump = (int64_t)(next_random(&seed) % 4000) * DAY - 1000 * DAY;

		assert_int_equal(after(world, 0, jump), 1);
		assert_int_equal(after(world, WEEK - 1, 0), 1);
		world->now.wall = START;
		renew(world, "a");
	}
}

static void no_jump_takes_a_running_jobs_lease(void **state)
{
	struct world *world = *state;

	world->renewer.list_jobs = job_1_runs;
	acquire(world, "1.r0", 1);
	acquire(world, "2.r0", 1);
	assert_int_equal(after(world, 0, 0), 1);
	assert_int_equal(after(world, SECOND, 1000 * DAY), 1);
	assert_int_equal(after(world, 3 * WEEK, -2000 * DAY), 1);
	assert_int_equal(after(world, 3 * WEEK, 0), 1);
	assert_int_equal(world->renewer.status.usage.expired, 0);
	assert_int_equal(acquire(world, "1.r0", 1), 1);
}

static void without_an_answer_it_renews_on_schedule_and_frees_nothing(void **state)
{
	struct world *world = *state;

	world->renewer.list_jobs = no_answer;
	acquire(world, "2.r0", 1);
	acquire(world, "by-hand", 1);
	for (int hour = 0; hour < 24 * 21; hour++)
		assert_int_equal(after(world, HOUR, 0), 2);
	assert_int_equal(world->renewer.status.renewals, 12 * 21);
	assert_int_equal(world->renewer.status.usage.expired, 1);
	world->renewer.list_jobs = job_1_runs;
	assert_int_equal(after(world, 0, 0), 0);
}

static void a_renewal_beats_a_sweep_that_looked_before_it(void **state)
{
	struct world *world = *state;
	struct lease seen;

	acquire(world, "a", 1);
	assert_int_equal(allocator_find(&world->renewer.manager->allocator, "a", &seen, NULL), 0);
	renew(world, "a");
	assert_int_equal(release(world, "a", &seen), ALLOCATOR_NONE);
	assert_int_equal(after(world, 0, 0), 1);
	lease_free(&seen);
}

#define WORLD_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(quarantine_ends_on_time),
		WORLD_TEST(a_key_freed_in_the_future_comes_back),
		WORLD_TEST(a_lease_is_freed_a_whole_lease_after_it_expired),
		WORLD_TEST(an_outage_starts_the_count_anew),
		WORLD_TEST(no_jump_takes_a_lease_that_is_renewed),
		WORLD_TEST(no_jump_takes_a_running_jobs_lease),
		WORLD_TEST(without_an_answer_it_renews_on_schedule_and_frees_nothing),
		WORLD_TEST(a_renewal_beats_a_sweep_that_looked_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
