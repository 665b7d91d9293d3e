/* From the events of watches to the processes that took part in the latest trouble. */
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/timeline.h"

/* Bounds what comes from outside, so that sums of times cannot overflow. */
#define LONGEST (3650 * DAY)

static int64_t bounded(const json_t *fields, const char *key, int64_t most)
{
	int64_t value = json_get_int(fields, key, 0);

	return MAX(0, MIN(value, most));
}

static int64_t window_of(const json_t *fields)
{
	int64_t window =
		bounded(fields, "period_ms", INT32_MAX) * (bounded(fields, "drops", INT32_MAX) + 1);

	return MIN(window, LONGEST);
}

static int add_sighting(struct timeline *timeline, const struct source *source, const json_t *fields,
			int64_t time, bool live)
{
	struct member *member = ARRAY_PUSH(timeline->members, timeline->member_count);
	int64_t step = json_get_int(fields, "step", NO_STEP);

	if (!member)
		return -1;
	*member = (struct member){
		.source = source,
		.fields = fields,
		.process = json_get_int(fields, "process", json_get_int(fields, "pid", 0)),
		.slot = json_get_int(fields, "slot", 0),
		.rank = json_get_int(fields, "rank", -1),
		.step = MAX(step, NO_STEP),
		.last_beat =
			json_get_time(fields, "last_beat", time + source->offset) - source->offset,
		.reported = time,
		.live = live,
	};
	return 0;
}

static int add_sightings(struct timeline *timeline, const json_t *nodes)
{
	for (size_t i = 0; i < timeline->entry_count; i++) {
		const struct entry *entry = &timeline->entries[i];

		if (text_starts(json_get_text(entry->event, "kind"), "watch_") &&
		    add_sighting(timeline, entry->source, entry->event, entry->time, false) < 0)
			return -1;
	}
	for (size_t n = 0; n < timeline->source_count; n++) {
		const json_t *watches = json_object_get(json_array_get(nodes, n), "watches");
		const struct source *source = &timeline->sources[n];

		for (size_t i = 0; i < json_array_size(watches); i++)
			if (add_sighting(timeline, source, json_array_get(watches, i), source->now,
					 true))
				return -1;
	}
	return 0;
}

static const char *id_of(const struct member *member)
{
	return json_get_text(member->fields, "watch");
}

static int compare_processes(const struct member *a, const struct member *b)
{
	int order = order_of(a->source - b->source, 0);

	return order ? order : order_of(a->process, b->process);
}

static int compare_watches(const struct member *a, const struct member *b)
{
	int order = compare_processes(a, b);

	order = order ? order : order_of(a->slot, b->slot);
	return order ? order : strcmp(id_of(a), id_of(b));
}

/* By id and not by time, which a step of the clock would upset. What is live has none. */
static int compare_sightings(const void *a, const void *b)
{
	const struct member *first = a, *second = b;
	int order = compare_watches(a, b);

	order = order ? order
		      : order_of(json_get_int(first->fields, "id", INT64_MAX),
				 json_get_int(second->fields, "id", INT64_MAX));
	return order ? order : order_of(first->reported, second->reported);
}

static void become(struct member *watch, const struct member *sighting, enum fate fate,
		   int64_t until)
{
	*watch = *sighting;
	watch->fate = fate;
	watch->until = until;
}

static void apply_live(struct member *watch, const struct member *seen)
{
	const char *status = json_get_text(seen->fields, "status");
	enum fate fate = text_equal(status, "stalled")	   ? FATE_STALLED
			 : text_equal(status, "suspended") ? FATE_SUSPENDED
							   : FATE_RUNNING;

	if (fate == FATE_RUNNING &&
	    seen->reported - seen->last_beat > bounded(seen->fields, "period_ms", LONGEST))
		fate = FATE_LATE;
	/* Its event may have left the journal. */
	if (!has_stopped(watch) || (fate > FATE_LATE && fate != watch->fate))
		become(watch, seen, fate, INT64_MAX);
}

static void apply_event(struct member *watch, const struct member *seen)
{
	const char *kind = json_get_text(seen->fields, "kind");

	if (text_equal(kind, EVENT_WATCH_STALLED)) {
		become(watch, seen, FATE_STALLED, INT64_MAX);
	} else if (text_equal(kind, "watch_suspended")) {
		become(watch, seen, FATE_SUSPENDED, INT64_MAX);
	} else if (text_equal(kind, EVENT_WATCH_RESUMED)) {
		watch->fate = watch->fate == FATE_STALLED ? FATE_RESUMED : FATE_RUNNING;
		watch->until = seen->last_beat;
	} else if (text_equal(kind, EVENT_WATCH_DIED) && watch->fate != FATE_STALLED &&
		   watch->fate != FATE_SUSPENDED) {
		/* The others may take one more step before they miss it. */
		become(watch, seen, FATE_DIED, seen->reported + window_of(seen->fields));
	} else {
		/* A rank that is killed for hanging has hung, not died. */
		watch->until = seen->reported;
	}
}

/* Leaves one member for each watch. */
static void fold(struct timeline *timeline)
{
	size_t count = 0;

	ARRAY_SORT(timeline->members, timeline->member_count, compare_sightings);
	for (size_t i = 0; i < timeline->member_count; i++) {
		struct member seen = timeline->members[i], *watch;

		if (!count || compare_watches(&timeline->members[count - 1], &seen))
			timeline->members[count++] = seen;
		watch = &timeline->members[count - 1];
		(seen.live ? apply_live : apply_event)(watch, &seen);
		watch->live = seen.live;
	}
	/* What is neither live nor known to have ended was lost, in a reboot for one. */
	for (struct member *watch = timeline->members; watch < timeline->members + count; watch++)
		if (!watch->live && watch->until == INT64_MAX)
			watch->until = watch->reported + window_of(watch->fields);
	timeline->member_count = count;
}

static int compare_beats(const void *a, const void *b)
{
	return order_of(((const struct member *)a)->last_beat,
			((const struct member *)b)->last_beat);
}

/* Silences that overlap are one trouble. A requeued job, or one that recovered, has had several. */
static int64_t start_of_latest_trouble(struct timeline *timeline, bool resumed)
{
	int64_t start = INT64_MAX, end = INT64_MIN;

	for (const struct member *m = timeline->members; m < end_of(timeline); m++) {
		if (!has_stopped(m) || (m->fate == FATE_RESUMED) != resumed)
			continue;
		if (m->last_beat > end)
			start = m->last_beat;
		end = MAX(end, m->until);
	}
	return start;
}

static void keep_latest_trouble(struct timeline *timeline)
{
	int64_t start;
	size_t count = 0;
	bool over;

	ARRAY_SORT(timeline->members, timeline->member_count, compare_beats);
	start = start_of_latest_trouble(timeline, false);
	if ((over = start == INT64_MAX))
		start = start_of_latest_trouble(timeline, true);
	for (struct member *m = timeline->members; m < end_of(timeline); m++) {
		bool took_part = m->last_beat >= start && (m->fate == FATE_RESUMED) == over;

		if (has_stopped(m) && !took_part)
			m->fate = FATE_RUNNING;
		if (has_stopped(m) || m->live)
			timeline->members[count++] = *m;
	}
	timeline->member_count = count;
}

/*
 * Steps of "train" and of "loader" do not count the same thing. But where the watch that stopped
 * first has an id that no other process uses, the ids are taken to be the ranks' own names.
 */
static void mark_comparable(struct timeline *timeline)
{
	struct member *end = end_of(timeline);
	const struct member *lead = timeline->members;
	bool shared = false;

	while (lead < end && !has_stopped(lead))
		lead++;
	for (const struct member *m = timeline->members; lead < end && m < end; m++)
		shared |= compare_processes(m, lead) && text_equal(id_of(m), id_of(lead));
	for (struct member *m = timeline->members; m < end; m++)
		m->comparable = !shared || text_equal(id_of(m), id_of(lead));
}

static int compare_within_process(const void *a, const void *b)
{
	const struct member *first = a, *second = b;
	int order = compare_processes(a, b);

	order = order ? order : order_of(has_stopped(second), has_stopped(first));
	order = order ? order : order_of(second->comparable, first->comparable);
	order = order ? order : order_of(second->fate, first->fate);
	return order ? order : compare_beats(a, b);
}

static void keep_one_for_each_process(struct timeline *timeline)
{
	size_t count = 0;

	ARRAY_SORT(timeline->members, timeline->member_count, compare_within_process);
	for (size_t i = 0; i < timeline->member_count; i++)
		if (!count || compare_processes(&timeline->members[count - 1], &timeline->members[i]))
			timeline->members[count++] = timeline->members[i];
	timeline->member_count = count;
}

int timeline_find_members(struct timeline *timeline, const json_t *nodes)
{
	if (add_sightings(timeline, nodes) < 0)
		return -1;
	if (!timeline->member_count)
		return 0;
	fold(timeline);
	keep_latest_trouble(timeline);
	mark_comparable(timeline);
	keep_one_for_each_process(timeline);
	return 0;
}
