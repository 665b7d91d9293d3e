/* Writes the summary and the evidence as sentences. */
#include "explain/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "explain/timeline.h"

#define MOST_NAMES 8
#define MOST_OTHER_FINDINGS 5

json_t *words_take(struct buf *out)
{
	json_t *text;

	if (out->len)
		text_clean(out->data);
	text = out->failed ? NULL : json_text(out->data);
	buf_free(out);
	return text;
}

json_t *words_sentence(struct buf *out)
{
	if (text_starts(buf_text(out), "rank") || text_starts(buf_text(out), "pid "))
		out->data[0] = (char)toupper((unsigned char)out->data[0]);
	buf_putc(out, '.');
	return words_take(out);
}

void words_number(int64_t number, struct buf *out)
{
	char digits[24];
	int count = snprintf(digits, sizeof digits, "%" PRId64, number);

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			buf_putc(out, ',');
		buf_putc(out, digits[i]);
	}
}

const char *words_joint(size_t index, size_t count)
{
	if (!index)
		return "";
	return index + 1 < count ? "," : " and";
}

void words_span(int64_t ms, struct buf *out)
{
	if (ms < 100)
		buf_printf(out, "%" PRId64 " ms", ms);
	else if (ms < 2 * MINUTE)
		buf_printf(out, "%.1f s", (double)ms / SECOND);
	else
		buf_puts(out, units_format_duration(ms / SECOND * SECOND).text);
}

static void write_node(const struct timeline *timeline, const struct origin *origin,
		       struct buf *out)
{
	if (timeline->origin_count > 1)
		buf_printf(out, " on %s", origin->node);
}

static void write_name(const struct timeline *timeline, const struct member *member,
		       struct buf *out)
{
	if (member->rank >= 0)
		buf_printf(out, "rank %" PRId64, member->rank);
	else if (json_get_int(member->fields, "pid", 0))
		buf_printf(out, "pid %" PRId64, json_get_int(member->fields, "pid", 0));
	else
		buf_printf(out, "The process of watch %s", json_get_text(member->fields, "watch"));
	write_node(timeline, member->origin, out);
}

static void write_suspects(const struct timeline *timeline, struct buf *out)
{
	bool ranked = timeline->suspects <= MOST_NAMES && timeline->members[0].rank >= 0;

	if (timeline->suspects == 1) {
		write_name(timeline, timeline->members, out);
	} else if (!ranked || !timeline->followers) {
		buf_printf(out, "%zu %s", timeline->suspects,
			   timeline->members[0].rank >= 0 ? "ranks" : "processes");
	} else {
		for (size_t i = 0; i < timeline->suspects; i++)
			buf_printf(out, "%s %" PRId64,
				   !i				? "ranks"
				   : i + 1 < timeline->suspects ? ","
								: " and",
				   timeline->members[i].rank);
	}
}

/* A group's name, or "gpus", would not read as a part of the machine. */
static void write_subject(const json_t *event, const struct code *code, struct buf *out)
{
	const char *subject = json_get_text(event, "subject");
	const char *port = json_get_text(event, "device");
	bool is_group = code && code->flags & CODE_OF_GROUP;

	if (is_group && port[0])
		buf_printf(out, "%s failed and group %s", port, subject);
	else if (is_group)
		buf_printf(out, "group %s", subject);
	else
		buf_puts(out, code && code->flags & CODE_OF_GPU && text_equal(subject, "gpus")
				      ? "a GPU"
				      : subject);
}

static void write_finding(const struct timeline *timeline, const struct entry *entry,
			  struct buf *out)
{
	const char *name = json_get_text(entry->event, "code");
	const struct code *code = code_find(name);

	write_subject(entry->event, code, out);
	write_node(timeline, entry->origin, out);
	if (code && code->happened)
		buf_printf(out, " %s", code->happened);
	else
		buf_printf(out, " raised %s", name);
}

static void write_gap(const struct timeline *timeline, const struct entry *entry, struct buf *out)
{
	const struct member *first = timeline->members;
	int64_t gap =
		(first->status == MEMBER_DIED ? first->reported : first->last_beat) - entry->time;

	words_span(llabs(gap), out);
	buf_puts(out, gap >= 0 ? " after " : " before ");
	write_finding(timeline, entry, out);
}

static size_t count_status(const struct timeline *timeline, enum member_status status)
{
	size_t count = 0;

	for (const struct member *m = timeline->members; m < end_of(timeline); m++)
		count += m->status == status;
	return count;
}

static void write_no_suspect(const struct timeline *timeline, struct buf *out)
{
	size_t suspended = count_status(timeline, MEMBER_SUSPENDED);

	if (suspended)
		buf_printf(out, "Job %s was suspended, not hung: %zu of %zu watched processes",
			   timeline->job, suspended, timeline->member_count);
	else if (timeline->member_count || timeline->entry_count)
		buf_printf(out, "No watch of job %s has stalled or died", timeline->job);
	else
		buf_printf(
			out,
			"Nothing is known of job %s: it has no watch now, and none of its watches "
			"stalled or died. ripstop watches lists the names of running jobs",
			timeline->job);
}

static void write_stop(const struct timeline *timeline, struct buf *out)
{
	const struct member *first = timeline->members;

	write_suspects(timeline, out);
	if (first->status == MEMBER_SUSPENDED)
		buf_puts(out, timeline->suspects == 1 ? " was suspended" : " were suspended");
	else
		buf_puts(out, first->status == MEMBER_DIED ? " died" : " stopped");
	if (first->step != NO_STEP) {
		buf_puts(out, " at step ");
		words_number(first->step, out);
	}
	if (timeline->cause) {
		buf_puts(out, ", ");
		write_gap(timeline, timeline->cause, out);
	}
	if (timeline->suspects > 1)
		buf_printf(out, "%s and cannot be told apart", timeline->cause ? "," : "");
	if (timeline->followers == 1)
		buf_puts(out, "; one other followed");
	else if (timeline->followers)
		buf_printf(out, "; the other %zu followed", timeline->followers);
	if (first->status == MEMBER_RESUMED)
		buf_puts(out, ". The job has since resumed");
}

json_t *timeline_summary(const struct timeline *timeline)
{
	struct buf out = {0};

	(timeline->suspects ? write_stop : write_no_suspect)(timeline, &out);
	return words_sentence(&out);
}

/* Returns the step or last beat of the closest non-suspect, by the rule that decided. */
static int64_t runner_up(const struct timeline *timeline)
{
	int64_t least = INT64_MAX;

	for (const struct member *m = timeline->members + timeline->suspects; m < end_of(timeline);
	     m++) {
		if (m->status == MEMBER_RUNNING)
			continue;
		if (timeline->reason == BY_STEP && m->comparable &&
		    m->step > timeline->members[0].step)
			least = MIN(least, m->step);
		if (timeline->reason == BY_TIME && m->last_beat > timeline->members[0].last_beat)
			least = MIN(least, m->last_beat);
	}
	return least;
}

static void write_reason(const struct timeline *timeline, struct buf *out)
{
	int64_t next = runner_up(timeline);

	write_suspects(timeline, out);
	if (timeline->reason == BY_STEP && next != INT64_MAX) {
		buf_puts(out, " fell behind: others reached step ");
		words_number(next, out);
	} else if (timeline->reason == BY_TIME && next != INT64_MAX) {
		buf_puts(out, " fell silent ");
		words_span(next - timeline->members[0].last_beat, out);
		buf_puts(out, " before the next; steps do not tell them apart, so this is weaker "
			      "evidence");
	} else if (timeline->reason == BY_DEATH) {
		buf_puts(out, " ended first, without stopping a watch");
	} else if (timeline->reason == BY_SUSPENSION) {
		buf_puts(out, " could not run while the others waited: a signal, a debugger or a "
			      "frozen cgroup");
	} else {
		buf_puts(out, timeline->reason == BY_BEING_ALONE ? " is the only one that stopped"
								 : " stopped first");
	}
}

static void write_activity(const struct timeline *timeline, const struct member *member,
			   struct buf *out)
{
	const char *wchan = json_get_text(member->fields, "wchan");

	write_name(timeline, member, out);
	buf_printf(out, " was in state %s", json_get_text(member->fields, "state"));
	if (wchan[0])
		buf_printf(out, ", waiting in %s", wchan);
}

static bool act_alike(const struct member *a, const struct member *b)
{
	return text_equal(json_get_text(a->fields, "state"), json_get_text(b->fields, "state")) &&
	       text_equal(json_get_text(a->fields, "wchan"), json_get_text(b->fields, "wchan"));
}

/* Ranks that wait in a collective have the same state and wait channel. This finds an exception. */
static const struct member *odd_one_out(const struct timeline *timeline)
{
	const struct member *tied = timeline->members, *usual, *odd = NULL;
	/*
	 * If only the time of its last beat marks the suspect, that may be jitter, so compare all.
	 */
	bool all = timeline->reason == BY_TIME &&
		   timeline->suspects + timeline->followers == timeline->member_count;
	size_t count = all ? timeline->member_count : timeline->suspects;

	if (count < 3)
		return NULL;
	usual = act_alike(&tied[0], &tied[1]) ? &tied[0] : &tied[2];
	for (size_t i = 0; i < count; i++) {
		if (act_alike(&tied[i], usual))
			continue;
		if (odd)
			return NULL;
		odd = &tied[i];
	}
	return odd && json_get_text(odd->fields, "state")[0] ? odd : NULL;
}

static int add_about_ranks(const struct timeline *timeline, json_t *list)
{
	const struct member *odd = odd_one_out(timeline);
	struct buf out = {0};
	int rc = 0;

	if (timeline->reason != BY_NOTHING) {
		write_reason(timeline, &out);
		rc |= json_array_append_new(list, words_sentence(&out));
	}
	if (timeline->suspects > 1) {
		buf_puts(&out,
			 "No suspect is behind another, and their last beats are too close for "
			 "the clocks to order. Call ripstop_progress just before each "
			 "collective, so that a rank that never gets there stays a step behind");
		rc |= json_array_append_new(list, words_sentence(&out));
	}
	if (odd ||
	    (timeline->suspects == 1 && json_get_text(timeline->members->fields, "state")[0])) {
		write_activity(timeline, odd ? odd : timeline->members, &out);
		buf_puts(&out, odd ? ", unlike all the others: look there first" : "");
		rc |= json_array_append_new(list, words_sentence(&out));
	}
	return rc;
}

static int add_finding(const struct timeline *timeline, const struct entry *entry, json_t *list)
{
	struct buf out = {0};

	buf_printf(&out, "%s%s", entry == timeline->cause ? "" : "Also possible: ",
		   json_get_text(entry->event, "subject"));
	write_node(timeline, entry->origin, &out);
	buf_printf(&out, " %s (%s, %s, at %s)", json_get_text(entry->event, "message"),
		   json_get_text(entry->event, "code"), json_get_text(entry->event, "severity"),
		   clock_format(entry->time).text);
	return json_array_append_new(list, words_sentence(&out));
}

static int add_about_findings(const struct timeline *timeline, json_t *list)
{
	size_t others = 0;
	int rc;

	if (!timeline->cause)
		return json_array_append_new(
			list,
			json_string("No fault was raised on a grouped port or a GPU from 60 s "
				    "before the last beat until the report."));
	rc = add_finding(timeline, timeline->cause, list);
	for (size_t i = 0; i < timeline->entry_count && others < MOST_OTHER_FINDINGS; i++) {
		if (&timeline->entries[i] != timeline->cause &&
		    timeline_is_candidate(timeline, &timeline->entries[i])) {
			rc |= add_finding(timeline, &timeline->entries[i], list);
			others++;
		}
	}
	return rc;
}

json_t *timeline_evidence(const struct timeline *timeline)
{
	json_t *list = json_array();

	if (!timeline->suspects ||
	    (add_about_ranks(timeline, list) | add_about_findings(timeline, list)) == 0)
		return list;
	json_decref(list);
	return NULL;
}
