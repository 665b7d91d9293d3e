/* Finds the process that held up the others. All start as suspects, and each rule clears some. */
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/timeline.h"

/* Times pass through two clocks, each rounded to the millisecond. */
#define ROUNDING 2

/* Clears the suspects that fail the test, unless all fail. Returns whether any passes. */
static bool narrow(struct timeline *timeline, enum reason reason,
		   bool (*passes)(const struct member *member, const struct member *against),
		   const struct member *against)
{
	size_t count = 0;

	for (struct member *m = timeline->members; m < end_of(timeline); m++)
		count += m->suspect && passes(m, against);
	if (!count || count == timeline->suspects)
		return count;
	for (struct member *m = timeline->members; m < end_of(timeline); m++)
		m->suspect = m->suspect && passes(m, against);
	timeline->suspects = count;
	timeline->reason = reason;
	return true;
}

static const struct member *least(const struct timeline *timeline,
				  int64_t (*key)(const struct member *))
{
	const struct member *best = NULL;

	for (struct member *m = timeline->members; m < end_of(timeline); m++)
		if (m->suspect && (!best || key(m) < key(best)))
			best = m;
	return best;
}

static int64_t clock_error(const struct member *a, const struct member *b)
{
	return ROUNDING + (a->origin == b->origin ? 0 : a->origin->error + b->origin->error);
}

static int64_t stall_report(const struct member *member)
{
	return member->status == MEMBER_STALLED ? member->reported : INT64_MAX;
}

/* If no agent was running, the process died at an unknown time after its last beat. */
static bool died_unseen(const struct member *member)
{
	return json_is_true(json_object_get(member->fields, "unseen"));
}

static bool died_before_stall(const struct member *member, const struct member *first_stall)
{
	return member->status == MEMBER_DIED &&
	       (died_unseen(member) || member->reported <= stall_report(first_stall));
}

static int64_t report(const struct member *member)
{
	return member->reported;
}

static bool died_with(const struct member *member, const struct member *first)
{
	return (died_unseen(member) && died_unseen(first)) ||
	       member->reported - first->reported <= clock_error(member, first);
}

static bool is_suspended(const struct member *member, const struct member *unused)
{
	return member->status == MEMBER_SUSPENDED;
}

static bool is_comparable(const struct member *member, const struct member *unused)
{
	return member->comparable;
}

/* A process that never reported a step has NO_STEP, so it is behind all others. */
static int64_t step(const struct member *member)
{
	return member->step;
}

static bool same_step(const struct member *member, const struct member *behind)
{
	return member->step == behind->step;
}

static int64_t last_beat(const struct member *member)
{
	return member->last_beat;
}

/* Two beats that read as one tick apart may have been only a microsecond apart. */
static bool same_beat(const struct member *member, const struct member *first)
{
	return member->last_beat - first->last_beat <=
	       MAX(member->origin->tick, first->origin->tick) + clock_error(member, first);
}

static void apply_rules(struct timeline *timeline)
{
	if (narrow(timeline, BY_DEATH, died_before_stall, least(timeline, stall_report)))
		narrow(timeline, BY_DEATH, died_with, least(timeline, report));
	else
		narrow(timeline, BY_SUSPENSION, is_suspended, NULL);
	narrow(timeline, BY_TIME, is_comparable, NULL);
	narrow(timeline, BY_STEP, same_step, least(timeline, step));
	narrow(timeline, BY_TIME, same_beat, least(timeline, last_beat));
}

static int compare_members(const void *a, const void *b)
{
	const struct member *first = a, *second = b;
	int order = order_of(second->suspect, first->suspect);

	order = order ? order : order_of(first->rank, second->rank);
	order = order ? order : text_compare_natural(first->origin->node, second->origin->node);
	return order ? order
		     : order_of(json_get_int(first->fields, "pid", 0),
				json_get_int(second->fields, "pid", 0));
}

void timeline_choose_suspects(struct timeline *timeline)
{
	bool failed = false, over = false;

	/* A job that is merely suspended, or late, has no suspect. */
	for (struct member *m = timeline->members; m < end_of(timeline); m++) {
		failed |= has_stopped(m) && m->status != MEMBER_SUSPENDED;
		over |= m->status == MEMBER_RESUMED;
	}
	for (struct member *m = timeline->members; m < end_of(timeline); m++) {
		m->suspect = failed && (has_stopped(m) || (m->status == MEMBER_LATE && !over));
		timeline->suspects += m->suspect;
	}
	timeline->reason = timeline->suspects == 1 ? BY_BEING_ALONE : BY_NOTHING;
	if (timeline->suspects)
		apply_rules(timeline);
	for (struct member *m = timeline->members; m < end_of(timeline); m++)
		timeline->followers += !m->suspect && has_stopped(m);
	ARRAY_SORT(timeline->members, timeline->member_count, compare_members);
}
