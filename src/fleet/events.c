#include "fleet/events.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "fleet/fold.h"
#include "fleet/journals.h"
#include "fleet/outcomes.h"

/* All are in memory for the sort, at a kilobyte or two each. */
enum { MOST_EVENTS = 1000000 };

struct entry {
	int64_t time, id;
	size_t node;
	json_t *event;
};

struct merge {
	const struct targets *targets;
	struct coverage *coverage;
	struct entry *entries;
	size_t count;
};

/* Gives a member a new value, which it takes, and keeps the old one under another name. */
static int replace(json_t *event, const char *key, json_t *value, const char *old_key)
{
	json_t *old = json_object_get(event, key);

	return (old ? json_object_set(event, old_key, old) : 0) |
	       json_object_set_new(event, key, value);
}

static int take(void *arg, size_t node, json_t *event, struct error *err)
{
	struct merge *merge = arg;
	int64_t offset = merge->coverage[node].offset;
	int64_t time = json_get_time(event, "time", offset) - offset;
	struct entry *entry;

	if (merge->count == MOST_EVENTS)
		return error_set(err,
				 "more than %d events match; ask for fewer with --since, --until, "
				 "--kind or --code",
				 MOST_EVENTS);
	if (replace(event, "node", json_text(merge->targets->items[node].name), "scheduler_node") ||
	    (offset && replace(event, "time", json_time(time), "node_time")) ||
	    !(entry = ARRAY_PUSH(merge->entries, merge->count)))
		return error_no_memory(err);
	*entry = (struct entry){time, json_get_int(event, "id", 0), node, json_incref(event)};
	return 0;
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

static json_t *conclude(struct merge *merge, const struct event_filter *filter)
{
	int64_t asked = filter->since ? filter->since : filter->until;
	json_t *events = json_array();
	int rc = 0;

	ARRAY_SORT(merge->entries, merge->count, compare_entries);
	for (size_t i = 0; i < merge->count; i++)
		rc |= json_array_append(events, merge->entries[i].event);
	return json_pack("{s:i, s:o, s:o, s:o, s:o}", "version", 1, "since",
			 filter->since ? json_time(filter->since) : json_null(), "until",
			 filter->until ? json_time(filter->until) : json_null(), "events",
			 json_unless_failed(events, rc), "nodes",
			 coverage_to_json(merge->coverage, merge->targets, asked));
}

json_t *events_run(const struct fleet *fleet, const struct event_filter *filter, struct error *err)
{
	struct merge merge = {&fleet->targets,
			      calloc(fleet->targets.count, sizeof(struct coverage))};
	const struct journal_reading reading = {*filter, merge.coverage, .take = take,
						.arg = &merge};
	json_t *result = NULL;

	if (!merge.coverage ||
	    (journals_read(fleet, &reading, err) == 0 && !(result = conclude(&merge, filter))))
		error_no_memory(err);
	for (size_t i = 0; i < merge.count; i++)
		json_decref(merge.entries[i].event);
	free(merge.entries);
	coverage_free_all(merge.coverage, fleet->targets.count);
	return result;
}

void events_text(const json_t *result, struct buf *out)
{
	const json_t *events = json_object_get(result, "events");
	size_t count = json_array_size(events);
	json_t *rows = events_fold(events);
	int width = column_width(rows, "hostlist");

	out->failed |= !rows;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		buf_clean(out, json_get_text(row, "time"));
		buf_printf(out, "  %-*s  %s\n", width, json_get_text(row, "hostlist"),
			   json_get_text(row, "text"));
	}
	json_decref(rows);
	buf_printf(out, "%s%zu event%s", count ? "\n" : "", count, count == 1 ? "" : "s");
	if (json_get_text(result, "since")[0])
		buf_printf(out, " from %.19sZ", json_get_text(result, "since"));
	if (json_get_text(result, "until")[0])
		buf_printf(out, " until %.19sZ", json_get_text(result, "until"));
	buf_putc(out, '\n');
	coverage_text(result, out);
}
