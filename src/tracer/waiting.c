/*
 * How much of its time a rank waits for others. The ring of calls may hold less than one step, so
 * this record is kept by time.
 *
 * Samples are added up until a window's time has passed and the rank makes progress. A stretch
 * without progress counts as several windows, but never fills the record. A long wait may be for
 * another rank's checkpoint, and is also counted apart, as a *pause*.
 *
 * When the record is full, its windows are merged in pairs until they have reached their full
 * length. From then on the oldest is dropped.
 */
#include "tracer/private.h"

#define FIRST_WINDOW_MS 100
#define FULL_WINDOW_MS 3200
#define LONGEST_STRETCH 8 /* windows */
#define SHORTEST_PAUSE_US 500000

static bool is_open(const struct segment_messages *messages)
{
	return messages->enqueued > messages->completed;
}

struct tracer_traffic tracer_read_traffic(void)
{
	const struct segment *segment = tracer.segment;
	struct tracer_traffic traffic = {0};

	for (size_t i = 0; segment && i < segment->header.group_count; i++) {
		const struct segment_group *group = &segment->groups[i];

		if (group->state != SEGMENT_OPEN)
			continue;
		traffic.calls += group->enqueued;
		traffic.outstanding |= group->enqueued > group->completed;
		for (size_t p = 0; p < SEGMENT_PEERS; p++) {
			const struct segment_peer *peer = &group->peers[p];

			traffic.calls += peer->sends.enqueued + peer->receives.enqueued;
			traffic.outstanding |= is_open(&peer->sends) || is_open(&peer->receives);
		}
	}
	return traffic;
}

static void merge_pairs(uint8_t *percent)
{
	for (size_t i = 0; i < SEGMENT_WINDOWS / 2; i++)
		percent[i] = (uint8_t)((percent[2 * i] + percent[2 * i + 1]) / 2);
}

static void make_room(struct segment_waiting *record)
{
	if (record->window_ms >= FULL_WINDOW_MS) {
		record->count = SEGMENT_WINDOWS - 1;
		memmove(record->percent, record->percent + 1, SEGMENT_WINDOWS - 1);
		memmove(record->paused, record->paused + 1, SEGMENT_WINDOWS - 1);
		return;
	}
	record->count = SEGMENT_WINDOWS / 2;
	merge_pairs(record->percent);
	merge_pairs(record->paused);
	record->window_ms *= 2;
}

static void add_stretch(struct segment_waiting *record, const struct tracer_window *window)
{
	int64_t ms = window->us / 1000;

	for (int i = 0; i < LONGEST_STRETCH && 2 * ms >= record->window_ms; i++) {
		if (record->count >= SEGMENT_WINDOWS)
			make_room(record);
		record->percent[record->count] = (uint8_t)(100 * window->waited_us / window->us);
		record->paused[record->count] = (uint8_t)(100 * window->paused_us / window->us);
		record->count++;
		ms -= record->window_ms;
	}
}

void tracer_add_sample(struct tracer_window *window, int64_t us, uint64_t calls, bool waits)
{
	struct segment *segment = tracer.segment;
	struct segment_waiting *record = segment ? &segment->header.waiting : NULL;
	bool has_progressed = calls != window->calls;

	if (record && window->calls) {
		window->us += us;
		window->waited_us += waits ? us : 0;
		window->wait_us += waits ? us : 0;
	}
	window->calls = calls;
	if (!record || !has_progressed)
		return;
	window->paused_us += window->wait_us >= SHORTEST_PAUSE_US ? window->wait_us : 0;
	window->wait_us = 0;
	if (!record->window_ms)
		record->window_ms = FIRST_WINDOW_MS;
	if (window->us < (int64_t)record->window_ms * 1000)
		return;
	add_stretch(record, window);
	*window = (struct tracer_window){calls};
}
