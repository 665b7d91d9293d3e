/*
 * What the records of PyTorch's NCCL backend become. No test has a GPU, so they are made up here,
 * after ProcessGroupNCCL.cpp. The recorder and the tracer are stand-ins.
 */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "base/text.h"
#include "plugins/torch/backend.h"

enum { CAPACITY = 8 };

static struct record records[32];
static uint64_t record_count, beats;
static char traced[512];
static struct backend backend;

int recorder_find(struct recorder *recorder, const char *const *libraries, struct error *err)
{
	*recorder = (struct recorder){.address = 1, .capacity = CAPACITY};
	return 0;
}

int recorder_refresh(struct recorder *recorder, struct error *err)
{
	recorder->written = record_count;
	return 0;
}

enum record_state recorder_read(const struct recorder *recorder, uint64_t id, struct record *record)
{
	*record = records[id];
	if (!record->name[0])
		return RECORD_STRANGE;
	return record_count - id <= CAPACITY ? RECORD_READ : RECORD_GONE;
}

struct tracer_group *tracer_add_group(const struct tracer_group_info *info)
{
	return (struct tracer_group *)traced;
}

void tracer_beat(void)
{
	beats++;
}

void tracer_close_group(struct tracer_group *group)
{
}

uint64_t tracer_enqueue(struct tracer_group *group, const struct tracer_call *call)
{
	TEXT_APPEND(traced, "%d %s %d; ", (int)call->seq, call->name, (int)call->count);
	return call->seq;
}

void tracer_complete(struct tracer_group *group, uint64_t seq, int64_t time_ns)
{
	TEXT_APPEND(traced, "%d done; ", (int)seq);
}

void tracer_enqueue_message(struct tracer_group *group, enum tracer_direction direction, int peer)
{
	TEXT_APPEND(traced, "%s %d; ", direction == TRACER_SEND ? "to" : "from", peer);
}

void tracer_complete_message(struct tracer_group *group, enum tracer_direction direction, int peer)
{
	TEXT_APPEND(traced, "%s %d done; ", direction == TRACER_SEND ? "to" : "from", peer);
}

/* A `seq` of 0 makes it a send, a receive or a batch of them. */
static struct record *add(const char *name, uint64_t seq, bool has_event)
{
	struct record *record = &records[record_count++];

	*record = (struct record){"0", .seq = seq, .is_message = !seq, .count = 64,
				  .has_event = has_event};
	TEXT_SET(record->name, name);
	return record;
}

static void retire(struct record *record)
{
	record->retired = true;
	record->has_event = false;
}

static const char *poll_once(void)
{
	traced[0] = '\0';
	assert_int_equal(backend_poll(&backend, NULL), 0);
	return traced;
}

static int set_up(void **state)
{
	backend = (struct backend){"nccl:", .is_nccl = true};
	record_count = beats = 0;
	return backend_add_group(&backend, "0", &(struct tracer_group_info){0}, NULL);
}

static int tear_down(void **state)
{
	backend_close_group(&backend, NULL);
	free(backend.groups);
	return 0;
}

static void a_later_completion_does_not_hide_a_wait_in_gloo(void **state)
{
	struct record *first = add("nccl:_all_gather_base", 1, true);

	backend.is_nccl = false;
	retire(add("nccl:all_to_all", 2, true));
	assert_string_equal(poll_once(), "1 all_gather_base 64; 2 all_to_all -1; ");
	retire(first);
	assert_string_equal(poll_once(), "1 done; 2 done; ");
	assert_string_equal(poll_once(), "");
}

static void a_batch_of_collectives_is_one(void **state)
{
	add("nccl:broadcast", 1, false);
	add("nccl:broadcast", 1, false);
	retire(add("nccl:coalesced", 1, true));
	assert_string_equal(poll_once(), "1 coalesced -1; 1 done; ");
}

static void messages_complete_with_their_batch(void **state)
{
	struct record *batch;

	add("nccl:send 1->12", 0, false);
	assert_string_equal(poll_once(), "to 12; ");
	add("nccl:recv 1<-0", 0, false);
	batch = add("nccl:coalesced", 0, true);
	retire(add("nccl:recv 1<-3", 0, true));
	assert_string_equal(poll_once(), "from 0; from 3; from 3 done; ");
	retire(batch);
	assert_string_equal(poll_once(), "to 12 done; from 0 done; ");
}

static void an_overwritten_call_does_not_wait_for_ever(void **state)
{
	add("nccl:all_reduce", 1, true);
	assert_string_equal(poll_once(), "1 all_reduce 64; ");
	for (int i = 0; i < 2 * CAPACITY; i++)
		TEXT_SET(add("nccl:all_reduce", 5, true)->group, "unknown");
	assert_string_equal(poll_once(), "1 done; ");
	assert_int_equal(beats, CAPACITY);
}

static void a_captured_collective_ends_with_a_later_one(void **state)
{
	add("nccl:allreduce_coalesced", 1, true);
	retire(add("nccl:barrier", 2, true));
	assert_string_equal(poll_once(),
			    "1 allreduce_coalesced -1; 2 barrier -1; 1 done; 2 done; ");
}

static void a_captured_batch_does_not_wait_for_ever(void **state)
{
	add("nccl:send 1->2", 0, false);
	assert_string_equal(poll_once(), "to 2; ");
	for (int i = 0; i < CAPACITY; i++)
		TEXT_SET(add("nccl:all_reduce", 5, true)->group, "unknown");
	assert_string_equal(poll_once(), "to 2 done; ");
}

static void a_coalesced_call_in_a_batch_ends_with_the_batch(void **state)
{
	struct record *call = add("nccl:allreduce_coalesced", 1, true);
	struct record *batch = add("nccl:coalesced", 1, true);

	retire(call);
	assert_null(strstr(poll_once(), "done"));
	retire(batch);
	assert_string_equal(poll_once(), "1 done; ");
}

static void a_strange_record_is_an_error(void **state)
{
	struct error err;

	add("", 1, true);
	assert_int_equal(backend_poll(&backend, &err), -1);
	assert_contains(err.text, "does not know");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_later_completion_does_not_hide_a_wait_in_gloo,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_batch_of_collectives_is_one, set_up, tear_down),
		cmocka_unit_test_setup_teardown(messages_complete_with_their_batch, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(an_overwritten_call_does_not_wait_for_ever, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_captured_collective_ends_with_a_later_one, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_captured_batch_does_not_wait_for_ever, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_coalesced_call_in_a_batch_ends_with_the_batch,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_strange_record_is_an_error, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
