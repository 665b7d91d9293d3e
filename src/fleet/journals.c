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

/* Returns why the node is given up, or NULL. */
static const char *take_page(struct reader *reader, size_t node, const json_t *page)
{
	const struct journal_reading *reading = reader->reading;
	const json_t *events = json_object_get(page, "events");
	struct event_filter filter = filter_for(reader, node);
	struct cursor *cursor = &reader->cursors[node];

	for (size_t i = 0; i < json_array_size(events) && !reader->failed; i++) {
		json_t *event = json_array_get(events, i);
		int64_t id = json_get_int(event, "id", 0);

		if (id <= cursor->after || !json_get_text(event, "kind")[0] ||
		    !json_get_text(event, "time")[0])
			return "an event lacks its time, its kind or a rising id";
		cursor->after = id;
		if (event_filter_passes(&filter, event))
			reader->failed = reading->take(reading->arg, node, event, &reader->err) < 0;
	}
	if (!json_says(page, "more"))
		return NULL;
	if (!json_array_size(events))
		return "it says that it has more events, and gives none";
	if (reader->pages >= MOST_PAGES)
		return "it has too many pages of events; ask for a shorter time";
	ask_again(reader, node);
	return NULL;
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
	json_t *page = coverage_parse(answer, "events", &why);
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
		failure = take_page(reader, answer->node, page);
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
