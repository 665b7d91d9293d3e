#include "explain/explain.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/timeline.h"

#define VERSION 1
#define LARGEST_OFFSET (36500 * DAY)

static const char *const status_names[] = {"running",	"late",	   "resumed",
					   "suspended", "stalled", "died"};

static int64_t read_ms(const json_t *node, const char *key, int64_t least, int64_t fallback)
{
	double value = json_get_real(node, key, (double)fallback);

	return (int64_t)MAX((double)least, MIN(value, (double)LARGEST_OFFSET));
}

static int add_entries(struct timeline *timeline, const struct origin *origin, const json_t *events)
{
	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);
		const char *job = json_get_text(event, "job");
		struct entry *entry;

		if (!json_is_object(event) || (job[0] && !text_equal(job, timeline->job)))
			continue;
		/*
		 * Info findings, such as those for long-saturated counters, would flood the
		 * timeline.
		 */
		if (text_equal(json_get_text(event, "severity"), severity_names[SEVERITY_INFO]))
			continue;
		if (!(entry = ARRAY_PUSH(timeline->entries, timeline->entry_count)))
			return -1;
		*entry = (struct entry){origin, event,
					json_get_time(event, "time", 0) - origin->offset,
					timeline->entry_count};
	}
	return 0;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *first = a, *second = b;
	int order = order_of(first->time, second->time);

	return order ? order : order_of((int64_t)first->order, (int64_t)second->order);
}

static int read_nodes(struct timeline *timeline, const json_t *nodes)
{
	for (size_t i = 0; i < timeline->origin_count; i++) {
		const json_t *node = json_array_get(nodes, i);
		struct origin *origin = &timeline->origins[i];

		origin->node = json_get_text(node, "node");
		origin->offset = read_ms(node, "clock_offset_ms", -LARGEST_OFFSET, 0);
		origin->error = read_ms(node, "clock_error_ms", 0, 0);
		origin->tick = read_ms(node, "tick_ms", 0, 4);
		origin->now = json_get_time(node, "now", 0) - origin->offset;
		timeline->traced |= json_array_size(json_object_get(node, "attempts")) > 0;
	}
	for (size_t i = 0; i < timeline->origin_count; i++)
		if (add_entries(timeline, &timeline->origins[i],
				json_object_get(json_array_get(nodes, i), "events")) < 0)
			return -1;
	ARRAY_SORT(timeline->entries, timeline->entry_count, compare_entries);
	return 0;
}

static json_t *member_to_json(const struct member *member)
{
	const json_t *fields = member->fields;

	return json_pack("{s:o, s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:b}", "node",
			 json_text(member->origin->node), "rank", field(fields, "rank"), "pid",
			 field(fields, "pid"), "watch", field(fields, "watch"), "status",
			 status_names[member->status], "step", field(fields, "step"), "last_beat",
			 json_time(member->last_beat), "reported",
			 has_stopped(member) ? json_time(member->reported) : json_null(), "state",
			 field(fields, "state"), "wchan", field(fields, "wchan"), "suspect",
			 member->suspect);
}

static json_t *ranks_to_json(const struct timeline *timeline)
{
	json_t *list = json_array();
	int rc = 0;

	for (const struct member *m = timeline->members; m < end_of(timeline); m++)
		rc |= json_array_append_new(list, member_to_json(m));
	return json_unless_failed(list, rc);
}

/* Returns the value of `key` if all suspects have the same, and otherwise null. */
static json_t *shared(const struct timeline *timeline, const json_t *ranks, const char *key)
{
	const json_t *first = json_array_get(ranks, 0);

	for (size_t i = 1; i < timeline->suspects; i++)
		if (!json_equal(json_object_get(first, key),
				json_object_get(json_array_get(ranks, i), key)))
			return json_null();
	return timeline->suspects ? field(first, key) : json_null();
}

static int64_t first_silence(const struct timeline *timeline)
{
	int64_t time = INT64_MAX;

	for (size_t i = 0; i < timeline->suspects; i++)
		time = MIN(time, timeline->members[i].last_beat);
	return time;
}

static json_t *first_stalled_to_json(const struct timeline *timeline, const json_t *ranks)
{
	static const char *const keys[] = {"node", "rank",  "pid",  "watch",
					   "step", "state", "wchan"};
	json_t *json;
	int rc = 0;

	if (!timeline->suspects)
		return json_null();
	json = json_pack("{s:o}", "time", json_time(first_silence(timeline)));
	for (size_t i = 0; i < COUNT(keys); i++)
		rc |= json_object_set_new(json, keys[i], shared(timeline, ranks, keys[i]));
	return json_unless_failed(json, rc);
}

static json_t *cause_to_json(const struct timeline *timeline, const json_t *ranks)
{
	const struct member *first = timeline->members;
	const char *kind = "none";
	char subject[32] = "";

	if (timeline->cause)
		return finding_as_cause(timeline->cause);
	if (timeline->suspects)
		kind = first->status == MEMBER_DIED ? "rank_died" : "rank_stalled";
	if (timeline->suspects == 1 && first->rank >= 0)
		TEXT_FORMAT(subject, "rank %" PRId64, first->rank);
	else if (timeline->suspects == 1 && json_get_int(first->fields, "pid", 0))
		TEXT_FORMAT(subject, "pid %" PRId64, json_get_int(first->fields, "pid", 0));
	return json_pack("{s:s, s:o, s:o, s:o, s:o, s:n, s:n}", "kind", kind, "node",
			 shared(timeline, ranks, "node"), "subject", json_text(subject), "rank",
			 shared(timeline, ranks, "rank"), "time",
			 timeline->suspects ? json_time(first_silence(timeline)) : json_null(),
			 "message", "action");
}

static json_t *entry_to_json(const struct timeline *timeline, const struct entry *entry)
{
	static const char *const times[] = {"time", "last_beat", "since"};
	json_t *json = json_object();
	int rc = json_object_update(json, entry->event);

	json_object_del(json, "alarm");
	rc |= json_object_set_new(json, "node", json_text(entry->origin->node));
	for (size_t i = 0; i < COUNT(times); i++) {
		int64_t time = json_get_time(json, times[i], 0);

		if (time)
			rc |= json_object_set_new(json, times[i],
						  json_time(time - entry->origin->offset));
	}
	if (entry == timeline->cause || (!timeline->cause && timeline->suspects == 1 &&
					 entry->event == timeline->members[0].fields))
		rc |= json_object_set_new(json, "cause", json_true());
	return json_unless_failed(json, rc);
}

/* Lists the job's own events, and the findings from five minutes before the first silence on. */
static json_t *timeline_to_json(const struct timeline *timeline)
{
	int64_t from =
		timeline->suspects ? first_silence(timeline) - 5 * EXPLAIN_LOOK_BACK : INT64_MIN;
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < timeline->entry_count; i++) {
		const struct entry *entry = &timeline->entries[i];

		if (entry->time >= from || json_get_text(entry->event, "job")[0])
			rc |= json_array_append_new(list, entry_to_json(timeline, entry));
	}
	return json_unless_failed(list, rc);
}

static json_t *unreachable_to_json(const json_t *nodes)
{
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);

		if (json_get_text(node, "error")[0])
			rc |= json_array_append_new(list, json_pack("{s:o, s:o}", "node",
								    field(node, "node"), "error",
								    field(node, "error")));
	}
	return json_unless_failed(list, rc);
}

static bool any_truncated(const json_t *nodes)
{
	for (size_t i = 0; i < json_array_size(nodes); i++)
		if (json_is_true(json_object_get(json_array_get(nodes, i), "truncated")))
			return true;
	return false;
}

static json_t *explanation_to_json(const struct timeline *timeline, const json_t *nodes)
{
	json_t *ranks = ranks_to_json(timeline);

	return json_pack("{s:i, s:o, s:o, s:b, s:o, s:o, s:b, s:o, s:o, s:o, s:o, s:b}", "version",
			 VERSION, "job", json_text(timeline->job), "summary",
			 timeline_summary(timeline), "known",
			 timeline->member_count || timeline->entry_count, "cause",
			 cause_to_json(timeline, ranks), "first_stalled",
			 first_stalled_to_json(timeline, ranks), "ambiguous",
			 timeline->suspects > 1, "evidence", timeline_evidence(timeline), "ranks",
			 ranks, "timeline", timeline_to_json(timeline), "unreachable",
			 unreachable_to_json(nodes), "truncated", any_truncated(nodes));
}

static json_t *explain_timeline(struct timeline *timeline, const json_t *nodes)
{
	json_t *answer, *explanation;

	timeline_choose_suspects(timeline);
	timeline_find_cause(timeline);
	if (!(answer = timeline->traced ? traced_answer(timeline, nodes) : json_object()))
		return NULL;
	explanation = explanation_to_json(timeline, nodes);
	explanation = json_unless_failed(explanation, json_object_update(explanation, answer));
	json_decref(answer);
	return explanation;
}

static int check_versions(const json_t *nodes, struct error *err)
{
	for (size_t i = 0; i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);
		int64_t version = json_get_int(node, "version", VERSION);

		if (version > VERSION)
			return error_set(err,
					 "%s gave evidence of version %" PRId64
					 ", and this ripstop knows version %d; upgrade it",
					 json_get_text(node, "node"), version, VERSION);
	}
	return 0;
}

json_t *explain_job(const char *job, const json_t *nodes, struct error *err)
{
	struct timeline timeline = {.job = job, .origin_count = json_array_size(nodes)};
	struct origin *origins;
	json_t *explanation = NULL;

	if (check_versions(nodes, err) < 0)
		return NULL;
	timeline.origins = origins = calloc(timeline.origin_count + 1, sizeof *origins);
	if (origins && read_nodes(&timeline, nodes) == 0 &&
	    timeline_find_members(&timeline, nodes) == 0)
		explanation = explain_timeline(&timeline, nodes);
	if (!explanation)
		error_no_memory(err);
	free(timeline.members);
	free(timeline.entries);
	free(origins);
	return explanation;
}
