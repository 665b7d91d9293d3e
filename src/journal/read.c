#include "journal/read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/event_filter.h"

/* A row that is no longer JSON must not hide the rest, so events_lost is served in its place. */
static int visit_row(const struct database_row *row, const struct event_filter *filter,
		     journal_visitor *visit, void *arg, struct error *err)
{
	const char *text = row->body;
	struct buf substitute = {0};
	json_t *event;
	int rc;

	errno = 0;
	if (!(event = json_loads(text, 0, NULL)) && errno != ENOMEM) {
		event = json_with(event_create(EVENT_EVENTS_LOST, row->time,
					       "this event is damaged in the journal"),
				  "id", json_integer(row->id));
		buf_json(&substitute, event);
		text = substitute.failed ? NULL : substitute.data;
	}
	if (!event || !text)
		rc = -1;
	else
		rc = event_filter_passes(filter, event) ? visit(arg, event, text) : 0;
	json_decref(event);
	buf_free(&substitute);
	return rc < 0 ? error_no_memory(err) : rc;
}

static int scan(struct slices from, const struct journal_query *query, journal_visitor *visit,
		void *arg, int64_t *starts, struct error *err)
{
	/* The table has no columns for these two, so the query only narrows them down. */
	const struct event_filter rest = {.code = query->code, .subject = query->subject};
	struct database_slice slice = {0};
	int rc;

	do {
		slice.count = 0;
		slice.more = false;
		rc = from.next(from.arg, query, &slice, err);
		for (size_t i = 0; i < slice.count; i++) {
			if (rc == 0)
				rc = visit_row(&slice.rows[i], &rest, visit, arg, err);
			free(slice.rows[i].body);
		}
	} while (rc == 0 && slice.more);
	*starts = slice.starts;
	return rc < 0 ? -1 : 0;
}

int read_scan(struct slices from, const struct journal_query *query, journal_visitor *visit,
	      void *arg, struct error *err)
{
	return scan(from, query, visit, arg, &(int64_t){0}, err);
}

struct page {
	json_t *events;
	size_t limit, bytes;
	bool more;
};

static int add_to_page(void *arg, json_t *event, const char *text)
{
	struct page *page = arg;

	page->more =
		json_array_size(page->events) >= page->limit || page->bytes >= JOURNAL_PAGE_BYTES;
	if (page->more)
		return 1;
	page->bytes += strlen(text);
	return json_array_append(page->events, event);
}

json_t *read_page(struct slices from, const struct journal_query *query,
		  struct journal_extent *extent, struct error *err)
{
	struct page page = {json_array(), query->limit};
	int rc = page.events ? scan(from, query, add_to_page, &page, &extent->starts, err)
			     : error_no_memory(err);

	extent->more = page.more;
	return json_unless_failed(page.events, rc);
}
