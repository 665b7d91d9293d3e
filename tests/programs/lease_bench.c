/*
 * usage: lease_bench FOLDER
 * Prints "NAME MILLISECONDS" for bench/bench_lease.py. An acquire with few leases out, one with
 * many, and a bare synced commit take turns, so that all three meet the same disk.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/cli.h"
#include "base/clock.h"
#include "base/text.h"
#include "lease/allocator.h"
#include "slurm/job_table.h"

enum { FEW = 30, MANY = 30000, ROUNDS = 1001 };

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void need(bool ok, const struct error *err)
{
	if (!ok)
		exit(cli_fail(err));
}

static struct allocator fill(const struct store_config *config, const struct pool *pool, int count)
{
	struct lease_state state = {.kind = KIND_PKEY};
	struct error err = {"out of memory"};
	struct allocator allocator = {store_open(config, NULL, &err), pool};

	for (int i = 0; i < count; i++) {
		struct lease *lease = ARRAY_PUSH(state.leases.items, state.leases.count);

		need(lease && ARRAY_PUSH(lease->keys, lease->key_count), &err);
		TEXT_FORMAT(lease->owner, "%d.r0", 100000 + 2 * i);
		lease->keys[0].id = 0x100 + i;
		lease->granted = lease->expires = clock_wall();
	}
	need(allocator.store && allocator_load(&allocator, &state, &err) == 0, &err);
	lease_state_free(&state);
	return allocator;
}

/* The release that keeps the number of leases steady is not timed. */
static double time_acquire(const struct allocator *allocator, int among)
{
	struct job_run_name owner = job_run_name((struct job_run){100001 + 2 * (random() % among)});
	struct lease_request request = {owner.text, 1, "gpu[001-016]", NO_USER};
	struct lease lease;
	struct error err;
	double start = now(), took;

	need(allocator_acquire(allocator, &request, clock_wall(), &lease, &err) == 0, &err);
	took = now() - start;
	lease_free(&lease);
	need(allocator_release(allocator, owner.text, NULL, clock_wall(), &lease, &err) == 0, &err);
	lease_free(&lease);
	return took;
}

static sqlite3_stmt *prepare_commit(void)
{
	sqlite3_stmt *insert = NULL;
	sqlite3 *db;

	sqlite3_open("bare.db", &db);
	sqlite3_exec(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (x)",
		     NULL, NULL, NULL);
	sqlite3_prepare_v2(db, "INSERT INTO t VALUES (1)", -1, &insert, NULL);
	return insert;
}

static double time_commit(sqlite3_stmt *insert)
{
	double start = now();

	need(sqlite3_step(insert) == SQLITE_DONE, &(struct error){"the bare commit failed"});
	sqlite3_reset(insert);
	return now() - start;
}

static double time_renewal(const struct allocator *allocator)
{
	double start = now();
	struct error err;

	need(allocator_renew_all(allocator, is_job_run_name, clock_wall(), &err) == 0, &err);
	return now() - start;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void print_median(const char *name, double *times, size_t count)
{
	qsort(times, count, sizeof *times, by_value);
	printf("%s %f\n", name, times[count / 2]);
}

int main(int argc, char **argv)
{
	const struct pool pool = {KIND_PKEY, {&(struct key_range){0x100, 0x7ffe}, 1}, 7 * DAY};
	const struct store_config small = {"few.db"}, large = {"many.db"};
	double times[3][ROUNDS], renewals[5];
	struct allocator few, many;
	sqlite3_stmt *insert;

	need(argc == 2 && chdir(argv[1]) == 0, &(struct error){"usage: lease_bench FOLDER"});
	few = fill(&small, &pool, FEW);
	many = fill(&large, &pool, MANY);
	insert = prepare_commit();
	/* Each log first grows to its full size, since a sync of a growing file costs more. */
	for (int i = 0; i < 2 * ROUNDS; i++) {
		times[0][i % ROUNDS] = time_commit(insert);
		times[1][i % ROUNDS] = time_acquire(&few, FEW);
		times[2][i % ROUNDS] = time_acquire(&many, MANY);
	}
	for (size_t i = 0; i < COUNT(renewals); i++)
		renewals[i] = time_renewal(&many);
	print_median("commit", times[0], ROUNDS);
	print_median("few", times[1], ROUNDS);
	print_median("many", times[2], ROUNDS);
	print_median("renew", renewals, COUNT(renewals));
	store_close(few.store);
	store_close(many.store);
	return 0;
}
