#include "fleet/events.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "fleet/bulk_write.h"
#include "fleet/fold.h"
#include "fleet/journals.h"
#include "fleet/outcomes.h"

/* All are in memory for the sort. */
enum { MOST_EVENTS = 1000000 };

struct entry {
	int64_t time;
	size_t node;
	size_t start, len; /* in `texts`, without the closing brace */
};

struct merge {
	const struct targets *targets;
	struct coverage *coverage;
	struct entry *entries;
	size_t count;
	struct buf texts; /* each event, without "node" */
};

/* Lists the text that was last added, from `start` on. */
static int add_entry(struct merge *merge, size_t node, int64_t time, size_t start,
		     struct error *err)
{
	struct entry *entry;

	if (merge->count == MOST_EVENTS)
		return error_set(err,
				 "more than %d events match; ask for fewer with --since, --until, "
				 "--kind or --code",
				 MOST_EVENTS);
	if (merge->texts.failed || !(entry = ARRAY_PUSH(merge->entries, merge->count)))
		return error_no_memory(err);
	*entry = (struct entry){time, node, start, merge->texts.len - start - 1};
	return 0;
}

static int take_text(void *arg, size_t node, const struct event_text *event, struct error *err)
{
	struct merge *merge = arg;
	size_t start = merge->texts.len;

	buf_add(&merge->texts, event->text, event->len);
	return add_entry(merge, node, event->time, start, err);
}

static int rename_member(json_t *event, const char *key, const char *new_key)
{
	json_t *value = json_object_get(event, key);

	return value ? json_object_set(event, new_key, value) | json_object_del(event, key) : 0;
}

static int take(void *arg, size_t node, json_t *event, struct error *err)
{
	struct merge *merge = arg;
	int64_t offset = merge->coverage[node].offset;
	int64_t time = json_get_time(event, "time", offset) - offset;
	size_t start = merge->texts.len;

	if (rename_member(event, "node", "scheduler_node") < 0 ||
	    (offset && (rename_member(event, "time", "node_time") < 0 ||
			json_object_set_new(event, "time", json_time(time)) < 0)))
		return error_no_memory(err);
	bulk_write(&merge->texts, event);
	return add_entry(merge, node, time, start, err);
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

static void put_events(const struct merge *merge, struct buf *out)
{
	for (size_t i = 0; i < merge->count; i++) {
		const struct entry *entry = &merge->entries[i];

		buf_add(out, merge->texts.data + entry->start, entry->len);
		buf_puts(out, ",\"node\":");
		buf_json_string(out, merge->targets->items[entry->node].name);
		buf_puts(out, i + 1 < merge->count ? "}," : "}");
	}
}

static void put_time(struct buf *out, const char *key, int64_t time)
{
	buf_printf(out, time ? ",\"%s\":\"%s\"" : ",\"%s\":null", key, clock_format(time).text);
}

static int conclude(struct merge *merge, const struct event_filter *filter, struct buf *out,
		    struct error *err)
{
	json_t *nodes = coverage_to_json(merge->coverage, merge->targets,
					 filter->since ? filter->since : filter->until);
	bool all_answered = true;

	if (!nodes)
		return error_no_memory(err);
	for (size_t i = 0; i < merge->targets->count; i++)
		all_answered &= !merge->coverage[i].failure;
	ARRAY_SORT(merge->entries, merge->count, compare_entries);
	buf_puts(out, "{\"version\":1");
	put_time(out, "since", filter->since);
	put_time(out, "until", filter->until);
	buf_puts(out, ",\"events\":[");
	put_events(merge, out);
	buf_puts(out, "],\"nodes\":");
	bulk_write(out, nodes);
	buf_puts(out, "}\n");
	json_decref(nodes);
	return out->failed ? error_no_memory(err) : all_answered;
}

int events_run(const struct fleet *fleet, const struct event_filter *filter, struct buf *out,
	       struct error *err)
{
	struct merge merge = {&fleet->targets,
			      calloc(fleet->targets.count, sizeof(struct coverage))};
	const struct journal_reading reading = {*filter, merge.coverage, .take = take,
						.take_text = take_text, .arg = &merge};
	int rc;

	if (!merge.coverage)
		return error_no_memory(err);
	if ((rc = journals_read(fleet, &reading, err)) == 0)
		rc = conclude(&merge, filter, out, err);
	buf_free(&merge.texts);
	free(merge.entries);
	coverage_free_all(merge.coverage, fleet->targets.count);
	return rc;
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
