/* Whatever agents give as their events or outages can be folded, ranked and printed. */
#include <stdlib.h>
#include <string.h>

#include "fleet/bulk_write.h"
#include "fleet/coverage.h"
#include "fleet/events.h"
#include "fleet/offenders.h"
#include "fleet/page_scan.h"
#include "fleet/ranking.h"
#include "journal/outages.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { NODES = 3 };

static void check_text(struct buf *out)
{
	if (out->failed || strchr(buf_text(out), '\033'))
		abort();
	buf_free(out);
}

static void compare_writers(json_t *page)
{
	struct buf quick = {0}, usual = {0};
	json_t *a, *b;

	bulk_write(&quick, page);
	buf_json(&usual, page);
	a = json_parse(buf_text(&quick), quick.len, NULL);
	b = json_parse(buf_text(&usual), usual.len, NULL);
	if (b && !json_equal(a, b))
		abort();
	json_decref(a);
	json_decref(b);
	buf_free(&quick);
	buf_free(&usual);
}

/* Whatever the scan takes, jansson reads in the same way. */
static void compare_readers(const struct buf *body)
{
	json_t *page = json_parse(buf_text(body), body->len, NULL);
	const json_t *events = json_object_get(page, "events");
	struct page_scan scan;
	bool taken = page_scan(buf_text(body), body->len, &scan);

	if (taken && (!page || scan.count != json_array_size(events)))
		abort();
	for (size_t i = 0; taken && i < scan.count; i++) {
		const struct event_text *found = &scan.events[i];
		json_t *event = json_parse(found->text, found->len, NULL);

		if (!json_equal(event, json_array_get(events, i)) ||
		    (found->plain &&
		     (found->id != json_get_int(event, "id", 0) ||
		      found->time != json_get_time(event, "time", 0) ||
		      !json_get_text(event, "kind")[0] || json_object_get(event, "node"))))
			abort();
		json_decref(event);
	}
	page_scan_free(&scan);
	json_decref(page);
}

/* Each outage is either counted once or excused once. */
static void rank(const json_t *outages, const struct targets *targets, int64_t offset)
{
	json_t *listed = json_array(), *result, *each;
	struct ranking ranking = {0};
	struct buf out = {0};
	int64_t total = 0;
	const char *reason;
	size_t i;

	for (i = 0; i < NODES; i++)
		if (ranking_add(&ranking, targets->items[i].name, outages, i ? 0 : offset) < 0)
			abort();
	if (!(result = ranking_finish(&ranking, DAY, 30000 * DAY, listed)))
		abort();
	ranking_free(&ranking);
	json_array_foreach (json_object_get(result, "offenders"), i, each)
		total += json_get_int(each, "count", 0);
	json_object_foreach (json_object_get(result, "excused"), reason, each)
		total += json_integer_value(each);
	if (total != (int64_t)json_array_size(listed))
		abort();
	offenders_text(result, 5, &out);
	check_text(&out);
	json_decref(result);
	json_decref(listed);
}

static void list(json_t *events, const struct targets *targets, const struct coverage *coverage)
{
	json_t *merged = json_array(), *record = outages_adopt(NULL), *result;
	struct buf out = {0};

	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);

		if (!json_get_text(event, "time")[0] || !json_get_text(event, "kind")[0])
			break;
		if (outages_apply(record, event) < 0)
			abort();
		for (size_t node = 0; node < NODES; node++)
			json_array_append_new(merged,
					      json_with(json_copy(event), "node",
							json_string(targets->items[node].name)));
	}
	rank(json_object_get(record, "outages"), targets, coverage->offset);
	result = json_pack("{s:o, s:o}", "events", merged, "nodes",
			   coverage_to_json(coverage, targets, DAY));
	events_text(result, &out);
	check_text(&out);
	json_decref(result);
	json_decref(record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct coverage *coverage = calloc(NODES, sizeof *coverage);
	struct http_response response = {.status = 200, .sent.wall = 20454 * DAY};
	const struct answer answer = {.response = &response};
	struct targets targets = {0};
	struct error err;
	json_t *page;

	buf_add(&response.body, data, size);
	compare_readers(&response.body);
	if (targets_add_list(&targets, "n[1-3]", &err) < 0)
		abort();
	if ((page = coverage_parse(&answer, "outages", &err)) ||
	    (page = coverage_parse(&answer, "events", &err))) {
		if (coverage_read(coverage, page, &response) < 0)
			abort();
		compare_writers(page);
		rank(json_object_get(page, "outages"), &targets, coverage->offset);
		list(json_object_get(page, "events"), &targets, coverage);
	}
	json_decref(page);
	coverage_free_all(coverage, NODES);
	targets_free(&targets);
	buf_free(&response.body);
	return 0;
}
