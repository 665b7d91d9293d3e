#include "trace/group.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "trace/fields.h"

#define SHOWN_CALLS 8
#define SHOWN_TIMES 128
/* The oldest few may have been overwritten while the ring was copied. */
#define SHOWN_STRETCHES (SEGMENT_STRETCHES - 8)
/* Any reader of JSON holds a count up to this exactly. */
#define LARGEST_COUNT (UINT64_C(1) << 53)

static const char *const source_names[] = {
	[SEGMENT_TORCH] = "torch", [SEGMENT_NCCL] = "nccl", [SEGMENT_MPI] = "mpi"};

bool trace_group_is_valid(const struct segment_group *group)
{
	return (group->state == SEGMENT_OPEN || group->state == SEGMENT_CLOSED) &&
	       group->source >= SEGMENT_TORCH && group->source < SEGMENT_SOURCES &&
	       group->enqueued <= LARGEST_COUNT;
}

static json_t *with_item(json_t *list, json_t *item)
{
	return json_unless_failed(list, json_array_append_new(list, item));
}

/* Ranges that do not add up to the group's size are left out, so a reader can rely on them. */
static json_t *with_members(json_t *json, const struct segment_group *group)
{
	json_t *ranges = json_array();
	int64_t total = 0;

	for (size_t i = 0; i < SEGMENT_RANGES; i++) {
		struct segment_range range = group->members[i];

		if (range.first < 0 || range.count <= 0 || range.stride <= 0 ||
		    range.first + (int64_t)(range.count - 1) * range.stride > INT32_MAX)
			break;
		total += range.count;
		ranges = with_item(ranges,
				   json_pack("[i, i, i]", range.first, range.count, range.stride));
	}
	if (total && total == group->size)
		return json_with(json, "members", ranges);
	json_decref(ranges);
	return json;
}

/* NULL if it was never recorded, or has been overwritten. */
static const struct segment_call *find_call(const struct segment_group *group, int64_t seq)
{
	const struct segment_call *call = &group->calls[(uint64_t)seq % SEGMENT_CALLS];

	return seq > 0 && call->seq == (uint64_t)seq ? call : NULL;
}

/* The counts are copied one after the other, while the rank goes on. */
static int64_t completed_of(const struct segment_group *group)
{
	return (int64_t)MIN(group->completed, group->enqueued);
}

static json_t *calls_to_json(const struct segment_group *group)
{
	int64_t last = (int64_t)group->enqueued, around = completed_of(group) - SHOWN_CALLS / 2;
	json_t *calls = json_array();

	for (int64_t seq = last - SEGMENT_CALLS + 1; seq <= last; seq++) {
		const struct segment_call *call = find_call(group, seq);

		if (call &&
		    (seq > last - SHOWN_CALLS || (seq > around && seq <= around + SHOWN_CALLS)))
			calls = with_item(calls,
					  json_pack("[I, o, o, o]", (json_int_t)seq,
						    FIELD_TEXT(call->name), json_count(call->count),
						    FIELD_TEXT(call->type)));
	}
	return calls;
}

struct times {
	struct buf enqueued, waited;
	int64_t base_us, last_us;
	bool has_wait;
};

static void add_word(struct buf *words, bool known, int64_t value)
{
	if (words->len)
		buf_putc(words, ' ');
	if (known)
		buf_printf(words, "%" PRId64, value);
	else
		buf_putc(words, '-');
}

static void add_times(struct times *times, const struct segment_call *call)
{
	int64_t enqueued = call ? MAX(call->enqueued_ns / 1000, 0) : 0;
	int64_t waited = enqueued ? call->completed_ns / 1000 - enqueued : -1;

	if (!times->base_us)
		times->base_us = times->last_us = enqueued;
	add_word(&times->enqueued, enqueued, enqueued - times->last_us);
	add_word(&times->waited, waited >= 0, waited);
	times->last_us = enqueued ? enqueued : times->last_us;
	times->has_wait |= waited >= 0;
}

static json_t *words_to_json(const struct buf *words)
{
	return words->failed ? NULL : json_string(buf_text(words));
}

static json_t *with_times(json_t *json, const struct segment_group *group)
{
	int64_t last = (int64_t)group->enqueued;
	int64_t first = MAX(last - SHOWN_TIMES + 1, 1);
	struct times times = {0};

	for (int64_t seq = first; seq <= last; seq++)
		add_times(&times, find_call(group, seq));
	if (times.base_us) {
		json_t *shown = json_pack("{s:I, s:I, s:o}", "first", (json_int_t)first, "base_us",
					  (json_int_t)times.base_us, "enqueued",
					  words_to_json(&times.enqueued));

		if (times.has_wait)
			shown = json_with(shown, "waited", words_to_json(&times.waited));
		json = json_with(json, "times", shown);
	}
	buf_free(&times.enqueued);
	buf_free(&times.waited);
	return json;
}

static bool is_sharded(const struct segment_group *group)
{
	size_t calls = 0, sharded = 0;

	for (const struct segment_call *call = group->calls; call < group->calls + SEGMENT_CALLS;
	     call++) {
		calls += call->seq != 0;
		sharded += call->seq && (!strncmp(call->name, "all_gather", sizeof call->name) ||
					 !strncmp(call->name, "reduce_scatter", sizeof call->name));
	}
	return 4 * sharded > calls;
}

static json_t *with_stretches(json_t *json, const struct segment_group *group)
{
	uint64_t count = group->stretch_count, seq = 0;
	struct buf numbers = {0}, ends = {0}, lengths = {0}, pure = {0};
	int64_t end_ms = 0;

	for (uint64_t i = count - MIN(count, SHOWN_STRETCHES); i < count; i++) {
		const struct segment_stretch *stretch = &group->stretches[i % SEGMENT_STRETCHES];
		int64_t ms = stretch->end_ns / 1000000;

		if (stretch->seq <= seq || stretch->seq > LARGEST_COUNT)
			continue;
		add_word(&numbers, true, (int64_t)(stretch->seq - seq));
		add_word(&ends, true, seq ? MAX(ms - end_ms, 0) : 0);
		add_word(&lengths, true, stretch->us);
		buf_putc(&pure, stretch->is_pure ? '1' : '0');
		seq = stretch->seq;
		end_ms = ms;
	}
	if (seq)
		json = json_with(field_with_flag(json, "sharded", is_sharded(group)), "stretches",
				 json_pack("{s:o, s:o, s:o, s:o}", "numbers",
					   words_to_json(&numbers), "ms", words_to_json(&ends),
					   "us", words_to_json(&lengths), "pure",
					   words_to_json(&pure)));
	buf_free(&numbers);
	buf_free(&ends);
	buf_free(&lengths);
	buf_free(&pure);
	return json;
}

static json_t *messages_to_json(const struct segment_messages *messages)
{
	uint64_t enqueued = MIN(messages->enqueued, LARGEST_COUNT);

	return json_pack("[I, I]", (json_int_t)enqueued,
			 (json_int_t)MIN(messages->completed, enqueued));
}

static json_t *with_peers(json_t *json, const struct segment_group *group)
{
	json_t *peers = json_array();

	for (const struct segment_peer *p = group->peers; p < group->peers + SEGMENT_PEERS; p++)
		if (p->key > 0 && p->key <= INT32_MAX)
			peers = with_item(peers,
					  json_pack("{s:o, s:o, s:o, s:o}", "peer",
						    json_count(p->key - SEGMENT_PEER_KEY), "sends",
						    messages_to_json(&p->sends), "receives",
						    messages_to_json(&p->receives), "enqueued",
						    field_time(p->enqueued_ns / 1000000)));
	if (!peers || json_array_size(peers))
		return json_with(json, "peers", peers);
	json_decref(peers);
	return json;
}

json_t *trace_group_to_json(const struct segment_group *group)
{
	json_t *json = json_pack("{s:s, s:o, s:o, s:o, s:o, s:I, s:I, s:o}", "source",
				 source_names[group->source], "id", FIELD_TEXT(group->id), "name",
				 FIELD_TEXT(group->name), "rank", json_count(group->rank), "size",
				 json_count(group->size), "enqueued", (json_int_t)group->enqueued,
				 "completed", (json_int_t)completed_of(group), "calls",
				 calls_to_json(group));

	json = field_with_flag(json, "closed", group->state == SEGMENT_CLOSED);
	json = field_with_flag(json, "peers_left_out", group->peers_left_out);
	json = with_members(json, group);
	/* A host runs ahead of its GPU, so its times would show nothing. */
	json = group->source == SEGMENT_NCCL ? with_stretches(json, group)
					     : with_times(json, group);
	return with_peers(json, group);
}
