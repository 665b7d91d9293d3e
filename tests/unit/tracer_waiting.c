/* The record of how much a rank waits. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "tracer/private.h"

struct tracer tracer;
static struct tracer_window window;
static const struct segment_waiting *record;

static int set_up(void **state)
{
	tracer.segment = calloc(1, sizeof(struct segment));
	record = &tracer.segment->header.waiting;
	window = (struct tracer_window){0};
	tracer_add_sample(&window, 60000000, 1, false); /* the time before the first call */
	return 0;
}

static int tear_down(void **state)
{
	free(tracer.segment);
	return 0;
}

/* A sample every 10 ms, each with progress. */
static void run(int ms, int tenths_waiting)
{
	for (int i = 0; i < ms / 10; i++)
		tracer_add_sample(&window, 10000, window.calls + 1, i % 10 < tenths_waiting);
}

static void a_long_wait_is_a_pause(void **state)
{
	run(200, 3);
	for (int i = 0; i < 10000; i++)
		tracer_add_sample(&window, 10000, window.calls, true);
	run(10, 10);
	assert_int_equal(record->count, 2 + 8);
	assert_memory_equal(record->paused, ((uint8_t[]){0, 0, 100}), 3);
	assert_memory_equal(record->percent, ((uint8_t[]){30, 30, 100}), 3);
}

static void work_without_calls_counts_by_its_length_up_to_a_limit(void **state)
{
	tracer_add_sample(&window, 600 * 1000, 2, false);
	assert_int_equal(record->count, 6);
	tracer_add_sample(&window, 600 * 1000 * 1000, 3, false);
	assert_int_equal(record->count, 6 + 8);
}

static void a_long_job_keeps_its_latest_windows(void **state)
{
	run(1000 * 1000, 2);
	run(64 * 1000, 7);
	assert_int_equal(record->count, SEGMENT_WINDOWS);
	assert_int_equal(record->window_ms, 3200);
	assert_int_equal(record->percent[10], 20);
	assert_int_equal(record->percent[13], 70);
	assert_int_equal(record->percent[SEGMENT_WINDOWS - 1], 70);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_long_wait_is_a_pause, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			work_without_calls_counts_by_its_length_up_to_a_limit, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_long_job_keeps_its_latest_windows, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
