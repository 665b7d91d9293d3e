/*
 * Finds the processes that took part in the job's latest incident.
 *
 * Each watch event and each live watch is an observation. The observations of one watch are
 * replayed in order, which gives its latest status. Silences that overlap form an incident, and
 * only the latest incident is kept. Last, each process is reduced to its most informative watch.
 */
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/timeline.h"

/* Limits times from the evidence, so that their sums cannot overflow. */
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

static int add_observation(struct timeline *timeline, const struct origin *origin,
			   const json_t *fields, int64_t time, bool live)
{
	int64_t step = json_get_int(fields, "step", NO_STEP);
	struct member *member;

	/* The order in which these fall silent would name a rank that only waits. */
	if (timeline->traced && text_equal(json_get_text(fields, "watch"), TRACE_WATCH))
		return 0;
	if (!(member = ARRAY_PUSH(timeline->members, timeline->member_count)))
		return -1;
	*member = (struct member){
		.origin = origin,
		.fields = fields,
		.process = json_get_int(fields, "process", json_get_int(fields, "pid", 0)),
		.slot = json_get_int(fields, "slot", 0),
		.rank = json_get_int(fields, "rank", -1),
		.step = MAX(step, NO_STEP),
		.last_beat =
			json_get_time(fields, "last_beat", time + origin->offset) - origin->offset,
		.reported = time,
		.live = live,
	};
	return 0;
}

static int add_observations(struct timeline *timeline, const json_t *nodes)
{
	for (size_t i = 0; i < timeline->entry_count; i++) {
		const struct entry *entry = &timeline->entries[i];

		if (text_starts(json_get_text(entry->event, "kind"), "watch_") &&
		    add_observation(timeline, entry->origin, entry->event, entry->time, false) < 0)
			return -1;
	}
	for (size_t n = 0; n < timeline->origin_count; n++) {
		const json_t *watches = json_object_get(json_array_get(nodes, n), "watches");
		const struct origin *origin = &timeline->origins[n];

		for (size_t i = 0; i < json_array_size(watches); i++)
			if (add_observation(timeline, origin, json_array_get(watches, i),
					    origin->now, true))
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
	int order = order_of(a->origin - b->origin, 0);

	return order ? order : order_of(a->process, b->process);
}

static int compare_watches(const struct member *a, const struct member *b)
{
	int order = compare_processes(a, b);

	order = order ? order : order_of(a->slot, b->slot);
	return order ? order : strcmp(id_of(a), id_of(b));
}

/* Sorts by event id, since the clock may have stepped. A live watch has no id, and comes last. */
static int compare_observations(const void *a, const void *b)
{
	const struct member *first = a, *second = b;
	int order = compare_watches(a, b);

	order = order ? order
		      : order_of(json_get_int(first->fields, "id", INT64_MAX),
				 json_get_int(second->fields, "id", INT64_MAX));
	return order ? order : order_of(first->reported, second->reported);
}

static void set_status(struct member *watch, const struct member *observation,
		       enum member_status status, int64_t until)
{
	*watch = *observation;
	watch->status = status;
	watch->until = until;
}

static void apply_live(struct member *watch, const struct member *seen)
{
	const char *listed = json_get_text(seen->fields, "status");
	enum member_status status = text_equal(listed, "stalled")     ? MEMBER_STALLED
				    : text_equal(listed, "suspended") ? MEMBER_SUSPENDED
								      : MEMBER_RUNNING;

	if (status == MEMBER_RUNNING &&
	    seen->reported - seen->last_beat > bounded(seen->fields, "period_ms", LONGEST))
		status = MEMBER_LATE;
	/* The event for this status may no longer be in the journal. */
	if (!has_stopped(watch) || (status > MEMBER_LATE && status != watch->status))
		set_status(watch, seen, status, INT64_MAX);
}

static void apply_event(struct member *watch, const struct member *seen)
{
	const char *kind = json_get_text(seen->fields, "kind");

	if (text_equal(kind, EVENT_WATCH_STALLED)) {
		set_status(watch, seen, MEMBER_STALLED, INT64_MAX);
	} else if (text_equal(kind, "watch_suspended")) {
		set_status(watch, seen, MEMBER_SUSPENDED, INT64_MAX);
	} else if (text_equal(kind, EVENT_WATCH_RESUMED)) {
		watch->status = watch->status == MEMBER_STALLED ? MEMBER_RESUMED : MEMBER_RUNNING;
		watch->until = seen->last_beat;
	} else if (text_equal(kind, EVENT_WATCH_DIED) && watch->status != MEMBER_STALLED &&
		   watch->status != MEMBER_SUSPENDED) {
		/* The other ranks may take one more step before they wait for it. */
		set_status(watch, seen, MEMBER_DIED, seen->reported + window_of(seen->fields));
	} else {
		/* A rank that is killed after it stalled still counts as stalled. */
		watch->until = seen->reported;
	}
}

/* Leaves one member for each watch. */
static void fold(struct timeline *timeline)
{
	size_t count = 0;

	ARRAY_SORT(timeline->members, timeline->member_count, compare_observations);
	for (size_t i = 0; i < timeline->member_count; i++) {
		struct member seen = timeline->members[i], *watch;

		if (!count || compare_watches(&timeline->members[count - 1], &seen))
			timeline->members[count++] = seen;
		watch = &timeline->members[count - 1];
		(seen.live ? apply_live : apply_event)(watch, &seen);
		watch->live = seen.live;
	}
	/* A watch that is not live and has no final event was lost, for example in a reboot. */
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

/* Overlapping silences are one incident. A job that was requeued or recovered has had several. */
static int64_t start_of_latest_incident(struct timeline *timeline, bool resumed)
{
	int64_t start = INT64_MAX, end = INT64_MIN;

	for (const struct member *m = timeline->members; m < end_of(timeline); m++) {
		if (!has_stopped(m) || (m->status == MEMBER_RESUMED) != resumed)
			continue;
		if (m->last_beat > end)
			start = m->last_beat;
		end = MAX(end, m->until);
	}
	return start;
}

static void keep_latest_incident(struct timeline *timeline)
{
	int64_t start;
	size_t count = 0;
	bool over;

	ARRAY_SORT(timeline->members, timeline->member_count, compare_beats);
	start = start_of_latest_incident(timeline, false);
	if ((over = start == INT64_MAX))
		start = start_of_latest_incident(timeline, true);
	for (struct member *m = timeline->members; m < end_of(timeline); m++) {
		bool took_part = m->last_beat >= start && (m->status == MEMBER_RESUMED) == over;

		if (has_stopped(m) && !took_part)
			m->status = MEMBER_RUNNING;
		if (has_stopped(m) || m->live)
			timeline->members[count++] = *m;
	}
	timeline->member_count = count;
}

/*
 * Steps are comparable only between watches with the same id: "train" and "loader" count different
 * things. But if no other process uses the id of the watch that stopped first, each rank is assumed
 * to have its own id, and all are comparable.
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
	order = order ? order : order_of(second->status, first->status);
	return order ? order : compare_beats(a, b);
}

static void keep_one_for_each_process(struct timeline *timeline)
{
	size_t count = 0;

	ARRAY_SORT(timeline->members, timeline->member_count, compare_within_process);
	for (size_t i = 0; i < timeline->member_count; i++)
		if (!count ||
		    compare_processes(&timeline->members[count - 1], &timeline->members[i]))
			timeline->members[count++] = timeline->members[i];
	timeline->member_count = count;
}

int timeline_find_members(struct timeline *timeline, const json_t *nodes)
{
	if (add_observations(timeline, nodes) < 0)
		return -1;
	if (!timeline->member_count)
		return 0;
	fold(timeline);
	keep_latest_incident(timeline);
	mark_comparable(timeline);
	keep_one_for_each_process(timeline);
	return 0;
}
