/*
 * A burst is a run of like events, one for each node, within SWITCH_WINDOW of its first. A node's
 * second such event starts a new burst, so that a row never hides a repeat. A burst on enough nodes
 * becomes one row, at the time of its first event. Any other event has its own row.
 */
#include "fleet/fold.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "fleet/switches.h"
#include "fleet/tree.h"
#include "model/history.h"

/* One for each event. `last` and `count` are kept only in the first of a burst. */
struct link {
	size_t first, next; /* `next` is 0 at the end of the burst */
	size_t last, count;
	int64_t time;
};

/*
 * A message holds its node's own numbers. A finding is told by its code and subject alone, and any
 * other event also by its words, so that drains for different faults stay apart.
 */
static void write_likeness(const json_t *event, struct buf *key)
{
	buf_reset(key);
	for (const char *const *name = TEXTS("kind", "severity", "code", "subject", "why", "job");
	     *name; name++) {
		buf_puts(key, json_get_text(event, *name));
		buf_putc(key, '\n');
	}
	if (json_get_text(event, "code")[0])
		return;
	for (const char *at = json_get_text(event, "message"); *at; at += strspn(at, DIGITS)) {
		size_t len = strcspn(at, DIGITS);

		buf_add(key, at, len);
		at += len;
	}
}

/* For each likeness, `latest` has its last burst under "", and the last burst of each node. */
static int join_burst(struct link *links, size_t index, const json_t *event, json_t *latest,
		      struct buf *key)
{
	int64_t time = json_get_time(event, "time", 0), first;
	json_t *state;

	write_likeness(event, key);
	if (!(state = json_member(latest, buf_text(key), json_object)))
		return -1;
	first = json_get_int(state, "", -1);
	if (first < 0 || time - links[first].time > SWITCH_WINDOW ||
	    json_get_int(state, json_get_text(event, "node"), -1) == first)
		first = (int64_t)index;
	else
		links[links[first].last].next = index;
	links[index].first = (size_t)first;
	links[index].time = time;
	links[first].last = index;
	links[first].count++;
	return json_object_set_new(state, "", json_integer(first)) |
	       json_object_set_new(state, json_get_text(event, "node"), json_integer(first));
}

static json_t *row_of(const json_t *first, const json_t *last, json_t *hostlist, size_t count,
		      const struct buf *text)
{
	return json_pack("{s:O, s:O, s:o, s:I, s:O, s:O?, s:O?, s:O?, s:o}", "time",
			 json_object_get(first, "time"), "last", json_object_get(last, "time"),
			 "hostlist", hostlist, "count", (json_int_t)count, "kind",
			 json_object_get(first, "kind"), "severity",
			 json_object_get(first, "severity"), "code", json_object_get(first, "code"),
			 "subject", json_object_get(first, "subject"), "text",
			 text->failed ? NULL : json_text(buf_text(text)));
}

/* `text` describes the first event. */
static json_t *row_of_burst(const json_t *events, const struct link *links, size_t index,
			    struct buf *text)
{
	const struct link *burst = &links[index];
	const json_t *first = json_array_get(events, index);
	int64_t seconds = (links[burst->last].time - burst->time) / SECOND + 1;
	json_t *names = json_array(), *hostlist;
	struct buf other = {0};
	bool differ = false;
	int rc = 0;

	for (size_t i = 0; i < burst->count; i++, index = links[index].next) {
		const json_t *event = json_array_get(events, index);

		rc |= json_array_append(names, json_object_get(event, "node"));
		buf_reset(&other);
		event_describe(&other, event);
		differ |= !text_equal(buf_text(&other), buf_text(text));
	}
	buf_printf(text, " [%zu nodes within %s", burst->count,
		   units_format_duration(seconds * SECOND).text);
	if (differ)
		buf_printf(text, "; the words are those of %s", json_get_text(first, "node"));
	buf_putc(text, ']');
	hostlist = json_unless_failed(names_fold(names), rc);
	json_decref(names);
	buf_free(&other);
	return row_of(first, json_array_get(events, burst->last), hostlist, burst->count, text);
}

static int add_row(json_t *rows, const json_t *events, const struct link *links, size_t index,
		   struct buf *text)
{
	const json_t *event = json_array_get(events, index);
	bool folded = links[links[index].first].count >= SWITCH_LEAST_NODES;

	if (folded && links[index].first != index)
		return 0;
	buf_reset(text);
	event_describe(text, event);
	return json_array_append_new(
		rows, folded ? row_of_burst(events, links, index, text)
			     : row_of(event, event, json_incref(json_object_get(event, "node")), 1,
				      text));
}

json_t *events_fold(const json_t *events)
{
	size_t count = json_array_size(events);
	struct link *links = calloc(count + 1, sizeof *links);
	json_t *latest = json_object(), *rows = json_array();
	struct buf scratch = {0};
	int rc = links ? 0 : -1;

	for (size_t i = 0; rc == 0 && i < count; i++)
		rc = join_burst(links, i, json_array_get(events, i), latest, &scratch);
	for (size_t i = 0; rc == 0 && i < count; i++)
		rc = add_row(rows, events, links, i, &scratch);
	buf_free(&scratch);
	json_decref(latest);
	free(links);
	return json_unless_failed(rows, rc);
}
