/* Which finding, if any, stopped the job. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "explain/timeline.h"

int finding_severity(const json_t *event)
{
	return name_index(severity_names, json_get_text(event, "severity"));
}

/* Adapters are listed by name, and GPUs by address. */
static bool lists_a_gpu(const json_t *affects)
{
	for (size_t i = 0; i < json_array_size(affects); i++) {
		const char *name = json_string_value(json_array_get(affects, i));

		if (name && strchr(name, ':') && strchr(name, '.'))
			return true;
	}
	return false;
}

/* An adapter's finding lists the GPU that it serves. That does not show that a job uses it. */
bool finding_can_stop_job(const json_t *event)
{
	const struct code *code = code_find(json_get_text(event, "code"));

	return json_get_text(event, "group")[0] ||
	       (code && code->flags & (CODE_OF_GPU | CODE_OF_MOUNT)) ||
	       (!json_get_text(event, "device")[0] &&
		lists_a_gpu(json_object_get(event, "affects")));
}

static bool has_member_on(const struct timeline *timeline, const struct origin *origin,
			  size_t members)
{
	for (size_t i = 0; i < members; i++)
		if (timeline->members[i].origin == origin)
			return true;
	return false;
}

static bool is_in_time(const struct timeline *timeline, const struct entry *entry)
{
	for (size_t i = 0; i < timeline->suspects; i++) {
		const struct member *m = &timeline->members[i];
		int64_t error =
			m->origin == entry->origin ? 0 : m->origin->error + entry->origin->error;

		if (entry->time >= m->last_beat - EXPLAIN_LOOK_BACK - error &&
		    entry->time <= m->reported + error)
			return true;
	}
	return false;
}

bool timeline_is_candidate(const struct timeline *timeline, const struct entry *entry)
{
	return text_equal(json_get_text(entry->event, "kind"), EVENT_FINDING_RAISED) &&
	       finding_severity(entry->event) >= SEVERITY_WARNING &&
	       finding_can_stop_job(entry->event) && is_in_time(timeline, entry) &&
	       has_member_on(timeline, entry->origin, timeline->member_count);
}

/* Prefers the more severe finding, then one on a suspect's node, then one nearer the last beat. */
static bool is_likelier(const struct timeline *timeline, const struct entry *a,
			const struct entry *b)
{
	int64_t beat = timeline->members[0].last_beat;
	int order = order_of(finding_severity(a->event), finding_severity(b->event));

	order = order ? order
		      : order_of(has_member_on(timeline, a->origin, timeline->suspects),
				 has_member_on(timeline, b->origin, timeline->suspects));
	return order ? order > 0 : llabs(a->time - beat) < llabs(b->time - beat);
}

void timeline_find_cause(struct timeline *timeline)
{
	for (size_t i = 0; timeline->suspects && i < timeline->entry_count; i++) {
		const struct entry *entry = &timeline->entries[i];

		if (timeline_is_candidate(timeline, entry) &&
		    (!timeline->cause || is_likelier(timeline, entry, timeline->cause)))
			timeline->cause = entry;
	}
}

json_t *finding_as_cause(const struct entry *entry)
{
	const json_t *event = entry->event;

	return json_pack("{s:o, s:o, s:o, s:n, s:o, s:o, s:o}", "kind", field(event, "code"),
			 "node", json_text(entry->origin->node), "subject", field(event, "subject"),
			 "rank", "time", json_time(entry->time), "message", field(event, "message"),
			 "action", field(event, "action"));
}
