/*
 * Each round asks for the next page of every node that has one. The first page is short, since it
 * also measures the node's clock. If that is off, the page was for the wrong window, and the node
 * starts again. So does an agent of the first release, after a call for its oldest event, which is
 * the only way to learn where its journal starts.
 *
 * The filter is applied here too, because the first release ignores `until`, `code` and `subject`.
 */
#include "fleet/journals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "fleet/tree.h"

#define BAD_EVENT "an event lacks its time, its kind or a rising id"

enum { FIRST_PAGE_EVENTS = 50, MOST_PAGES = 2000 };

struct cursor {
	int64_t after;
	bool more;
};

struct reader {
	const struct fleet *fleet;
	const struct journal_reading *reading;
	struct cursor *cursors;
	size_t unfinished;
	int pages; /* the rounds since the first */
	struct buf url;
	atomic_bool failed;
	struct error err; /* once it has failed */
};

static void ask_again(struct reader *reader, size_t node)
{
	reader->cursors[node].more = true;
	reader->unfinished++;
}

static bool is_first_release(void *reader, size_t node)
{
	return ((struct reader *)reader)->reading->coverage[node].first_release;
}

static int on_oldest(void *arg, const struct answer *answer)
{
	struct reader *reader = arg;
	struct coverage *coverage = &reader->reading->coverage[answer->node];
	struct error why;
	json_t *page = coverage_parse(answer, "events", &why);
	const json_t *oldest = json_array_get(json_object_get(page, "events"), 0);
	int rc;

	if (!page)
		return coverage_fail(coverage, why.text);
	rc = coverage_read(coverage, page, answer->response);
	coverage->first_release = !json_object_get(page, "starts");
	if (coverage->first_release)
		coverage->starts =
			json_get_time(oldest, "time", coverage->offset) - coverage->offset;
	ask_again(reader, answer->node);
	json_decref(page);
	return rc;
}

static struct event_filter filter_for(const struct reader *reader, size_t node)
{
	struct event_filter filter = reader->reading->filter;
	int64_t offset = reader->reading->coverage[node].offset;

	filter.since = filter.since ? MAX(filter.since + offset, 1) : 0;
	filter.until = filter.until ? MAX(filter.until + offset, 1) : 0;
	return filter;
}

static void add_parameter(struct buf *url, const char *name, const char *value)
{
	if (!value)
		return;
	buf_printf(url, "&%s=", name);
	http_escape(url, value);
}

static void add_query(void *arg, size_t node, struct http_call *call)
{
	struct reader *reader = arg;
	struct event_filter filter = filter_for(reader, node);
	struct buf *url = &reader->url;

	buf_reset(url);
	buf_printf(url, "%s?after=%" PRId64, call->url, reader->cursors[node].after);
	if (!reader->pages)
		buf_printf(url, "&limit=%d", FIRST_PAGE_EVENTS);
	add_parameter(url, "since", filter.since ? clock_format(filter.since).text : NULL);
	add_parameter(url, "until", filter.until ? clock_format(filter.until).text : NULL);
	add_parameter(url, "kind", filter.kind);
	add_parameter(url, "code", filter.code);
	add_parameter(url, "subject", filter.subject);
	add_parameter(url, "job", filter.job);
	call->url = url->failed ? "" : url->data;
}

static bool has_more(void *reader, size_t node)
{
	return ((struct reader *)reader)->cursors[node].more;
}

/* These four return why the node is given up, or NULL. */
static const char *take_event(struct reader *reader, size_t node, json_t *event)
{
	const struct journal_reading *reading = reader->reading;
	struct event_filter filter = filter_for(reader, node);
	int64_t id = json_get_int(event, "id", 0);

	if (id <= reader->cursors[node].after || !json_get_text(event, "kind")[0] ||
	    !json_get_text(event, "time")[0])
		return BAD_EVENT;
	reader->cursors[node].after = id;
	if (event_filter_passes(&filter, event))
		reader->failed = reading->take(reading->arg, node, event, &reader->err) < 0;
	return NULL;
}

static const char *take_text(struct reader *reader, size_t node, const struct event_text *event)
{
	const struct journal_reading *reading = reader->reading;
	const struct event_filter *filter = &reading->filter;

	if (!event->plain) {
		json_t *parsed = json_parse(event->text, event->len, NULL);
		const char *failure = take_event(reader, node, parsed);

		json_decref(parsed);
		return failure;
	}
	if (event->id <= reader->cursors[node].after)
		return BAD_EVENT;
	reader->cursors[node].after = event->id;
	if (event->time >= filter->since && (!filter->until || event->time <= filter->until))
		reader->failed = reading->take_text(reading->arg, node, event, &reader->err) < 0;
	return NULL;
}

static const char *go_on(struct reader *reader, size_t node, bool got_events)
{
	if (!got_events)
		return "it says that it has more events, and gives none";
	if (reader->pages >= MOST_PAGES)
		return "it has too many pages of events; ask for a shorter time";
	ask_again(reader, node);
	return NULL;
}

/* The events are either in `page` or in `scan`. */
static const char *take_page(struct reader *reader, size_t node, const json_t *page,
			     const struct page_scan *scan)
{
	const json_t *events = json_object_get(page, "events");
	size_t count = scan->count ? scan->count : json_array_size(events);
	const char *failure = NULL;

	for (size_t i = 0; i < count && !failure && !reader->failed; i++)
		failure = scan->count ? take_text(reader, node, &scan->events[i])
				      : take_event(reader, node, json_array_get(events, i));
	return failure || !json_says(page, "more") ? failure : go_on(reader, node, count);
}

/* An event can stay text if only its time is filtered on, and nothing in it has to change. */
static json_t *open_page(const struct reader *reader, const struct answer *answer,
			 struct page_scan *scan, struct error *why)
{
	const struct journal_reading *reading = reader->reading;
	const struct event_filter *filter = &reading->filter;

	if (reading->take_text && !answer->failure && !reading->coverage[answer->node].offset &&
	    !filter->kind && !filter->code && !filter->subject && !filter->job &&
	    page_scan(buf_text(&answer->response->body), answer->response->body.len, scan) &&
	    coverage_is_page(scan->rest, "events"))
		return json_incref(scan->rest);
	page_scan_free(scan);
	return coverage_parse(answer, "events", why);
}

static int give_up(struct reader *reader, size_t node, const char *failure)
{
	struct error why;

	error_set(&why, "%s%s", reader->cursors[node].after ? "only its earlier events came: " : "",
		  failure);
	return coverage_fail(&reader->reading->coverage[node], why.text);
}

static int on_page(void *arg, const struct answer *answer)
{
	struct reader *reader = arg;
	struct coverage *coverage = &reader->reading->coverage[answer->node];
	struct error why;
	struct page_scan scan = {0};
	json_t *page = open_page(reader, answer, &scan, &why);
	const char *failure = NULL;
	int rc = 0;

	reader->cursors[answer->node].more = false;
	if (!page)
		return give_up(reader, answer->node, why.text);
	if (!reader->pages && !json_object_get(page, "starts"))
		coverage->first_release = true;
	else if (!reader->pages && (rc = coverage_read(coverage, page, answer->response)) == 0 &&
		 coverage->offset)
		ask_again(reader, answer->node);
	else
		failure = take_page(reader, answer->node, page, &scan);
	page_scan_free(&scan);
	json_decref(page);
	return failure ? give_up(reader, answer->node, failure) : rc;
}

static int read_all(struct reader *reader, struct error *err)
{
	const struct question oldest = {
		.doing = "asking older agents",
		.path = "/v1/events?limit=1",
		.answered = on_oldest,
		.arg = reader,
	};
	const struct question next = {
		.doing = "reading journals",
		.path = "/v1/events",
		.adjust = add_query,
		.answered = on_page,
		.arg = reader,
		.cancel = &reader->failed,
	};
	int rc = reader->reading->only_first_release ? 0 : fleet_ask(reader->fleet, &next, err);

	if (rc == 0 && !reader->failed)
		rc = fleet_ask_those(reader->fleet, oldest, is_first_release, err);
	while (rc == 0 && reader->unfinished && !reader->failed) {
		reader->unfinished = 0;
		reader->pages++;
		rc = fleet_ask_those(reader->fleet, next, has_more, err);
	}
	return reader->failed ? error_set(err, "%s", reader->err.text) : rc;
}

int journals_read(const struct fleet *fleet, const struct journal_reading *reading,
		  struct error *err)
{
	struct reader reader = {fleet, reading,
				calloc(fleet->targets.count, sizeof(struct cursor))};
	int rc = reader.cursors ? read_all(&reader, err) : error_no_memory(err);

	buf_free(&reader.url);
	free(reader.cursors);
	return rc;
}
