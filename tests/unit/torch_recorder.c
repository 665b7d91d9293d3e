/*
 * The reader of PyTorch's flight recorder, on recorders that are made up here: with other layouts,
 * with garbage, and in the middle of a write. The lab tests it on real ones.
 */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "base/array.h"
#include "plugins/torch/layout.h"
#include "plugins/torch/recorder.h"

enum { CAPACITY = 7, WORD = sizeof(uint64_t) };

struct entry {
	uint64_t id, resets;
	struct entry_body body;
};

static struct entry ring[CAPACITY];
static struct flight_recorder made;
static struct flight_recorder *volatile instance; /* what recorder_find looks for */
static struct recorder recorder;
static struct record record;

static void set_string(struct std_string *string, const char *text)
{
	*string = (struct std_string){(uintptr_t)string->local, strlen(text)};
	memcpy(string->local, text, string->size);
}

/* PyTorch's steps, but for the last: counting the id. */
static void begin_record(void)
{
	static const uint8_t float32 = 6;
	struct entry *entry = &ring[made.next];
	struct entry_body *body = &entry->body;

	*entry = (struct entry){made.id, .body = {.collective_seq_id = made.id + 1,
						  .input_dims_room = {2},
						  .sizes_room = {3, 5}}};
	set_string(&body->pg_description, "default_pg");
	set_string(&body->pg_name, "0");
	set_string(&body->profiling_name, "nccl:all_reduce");
	set_string(&body->thread_name, "python");
	body->input_dims = (struct small_vector){(uintptr_t)body->input_dims_room, 1, 4};
	body->sizes = (struct small_vector){(uintptr_t)body->sizes_room, 2, 8};
	body->input_dtypes.begin = (uintptr_t)&float32;
	body->input_dtypes.end = body->input_dtypes.limit = (uintptr_t)&float32 + 1;
	made.entries.begin = (uintptr_t)ring;
	made.entries.limit = (uintptr_t)(ring + CAPACITY);
	if (made.entries.end <= (uintptr_t)entry)
		made.entries.end = (uintptr_t)(entry + 1);
	made.next = (made.next + 1) % CAPACITY;
}

static void add_records(int count)
{
	for (; count--; made.id++)
		begin_record();
}

static int find(void)
{
	static const char *const this_program[] = {"", NULL};

	return recorder_find(&recorder, this_program, NULL);
}

static void start_with(int count)
{
	made = (struct flight_recorder){.enabled = 1, .max_entries = CAPACITY};
	recorder = (struct recorder){recorder.pid, recorder.address, CAPACITY};
	add_records(count);
}

static int set_up(void **state)
{
	setenv("TORCH_FR_BUFFER_SIZE", "7", 1);
	start_with(0);
	instance = &made;
	return find();
}

static bool is_refused(void)
{
	return recorder_refresh(&recorder, NULL) < 0 ||
	       recorder_read(&recorder, 0, &record) == RECORD_STRANGE;
}

static void the_ring_grows_wraps_and_is_reset(void **state)
{
	for (uint64_t step = 0; step < 6 * CAPACITY; step++) {
		if (step == 3 || step == 3 * CAPACITY)
			made.id = 0;
		add_records(1);
		assert_int_equal(recorder_refresh(&recorder, NULL), 0);
		for (uint64_t id = 0; id < made.id; id++)
			assert_int_equal(recorder_read(&recorder, id, &record),
					 made.id - id > CAPACITY ? RECORD_GONE : RECORD_READ);
		assert_int_equal(record.seq, made.id);
		assert_int_equal(record.count, 15);
	}
}

static void a_write_in_progress_ends_no_other_call(void **state)
{
	start_with(CAPACITY + 2);
	assert_int_equal(recorder_refresh(&recorder, NULL), 0);
	made.is_locked = 1;
	begin_record();
	assert_int_equal(recorder_refresh(&recorder, NULL), 0);
	assert_int_equal(recorder_read(&recorder, CAPACITY, &record), RECORD_BUSY);
	made.id++;
	made.is_locked = 0;
	assert_int_equal(recorder_read(&recorder, CAPACITY, &record), RECORD_BUSY);
	assert_int_equal(recorder_refresh(&recorder, NULL), 0);
	assert_int_equal(recorder_read(&recorder, CAPACITY, &record), RECORD_READ);
}

static void entries_of_another_size_are_refused(void **state)
{
	start_with(1);
	made.entries.end += WORD;
	assert_true(is_refused());
}

/* A member is added anywhere, and one at the end is dropped, so that the size stays. */
static void entries_with_moved_members_are_refused(void **state)
{
	char *body = (char *)&ring[0].body;

	for (size_t at = 0; at <= offsetof(struct entry_body, thread_name); at += WORD) {
		start_with(1);
		assert_false(is_refused());
		memmove(body + at + WORD, body + at, sizeof ring->body - at - WORD);
		memset(body + at, 0, WORD);
		assert_true(is_refused());
	}
}

static void a_recorder_with_another_member_is_not_found(void **state)
{
	char *entries = (char *)&made + offsetof(__typeof__(made), entries);

	memmove(entries + WORD, entries, sizeof made.entries + 2 * WORD);
	assert_int_equal(find(), -1);
}

static uint64_t bad_word(uint64_t *seed)
{
	const uint64_t words[] = {0,
				  1,
				  64,
				  4096,
				  UINT32_MAX,
				  INT64_MAX,
				  UINT64_MAX,
				  (uintptr_t)ring,
				  (uintptr_t)&made,
				  next_random(seed)};

	return words[next_random(seed) % COUNT(words)];
}

static void spoil(void *memory, size_t size, uint64_t *seed)
{
	uint64_t word = bad_word(seed);

	memcpy((char *)memory + next_random(seed) % (size / WORD) * WORD, &word, WORD);
}

static void garbage_does_no_harm(void **state)
{
	uint64_t seed = 1, outcomes[RECORD_STRANGE + 1] = {0};

	for (int round = 0; round < 5000; round++) {
		start_with(1 + round % (2 * CAPACITY));
		for (int i = 0; i < 20; i++)
			spoil(ring, sizeof ring, &seed);
		if (round % 2)
			spoil(&made, sizeof made, &seed);
		recorder.next_id = made.id; /* so that a locked recorder is read too */
		if (recorder_refresh(&recorder, NULL) < 0)
			continue;
		for (uint64_t age = 1; age <= CAPACITY; age++)
			outcomes[recorder_read(&recorder, recorder.written - age, &record)]++;
	}
	for (size_t i = 0; i < COUNT(outcomes); i++)
		assert_true(outcomes[i] > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_ring_grows_wraps_and_is_reset, set_up),
		cmocka_unit_test_setup(a_write_in_progress_ends_no_other_call, set_up),
		cmocka_unit_test_setup(entries_of_another_size_are_refused, set_up),
		cmocka_unit_test_setup(entries_with_moved_members_are_refused, set_up),
		cmocka_unit_test_setup(a_recorder_with_another_member_is_not_found, set_up),
		cmocka_unit_test_setup(garbage_does_no_harm, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
