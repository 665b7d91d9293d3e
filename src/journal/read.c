#include "journal/read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A row that is no longer JSON must not hide the rest, so events_lost is served in its place. */
static int visit_row(const struct database_row *row, journal_visitor *visit, void *arg,
		     struct error *err)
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
	rc = event && text ? visit(arg, event, text) : -1;
	json_decref(event);
	buf_free(&substitute);
	return rc < 0 ? error_no_memory(err) : rc;
}

int read_scan(struct store *store, const struct journal_query *query, journal_visitor *visit,
	      void *arg, struct error *err)
{
	struct database_slice slice = {.cursor = query->newest_first ? INT64_MAX : query->after};
	int rc;

	do {
		rc = store_read(store, query, &slice, err);
		for (size_t i = 0; i < slice.count; i++) {
			if (rc == 0)
				rc = visit_row(&slice.rows[i], visit, arg, err);
			free(slice.rows[i].body);
		}
	} while (rc == 0 && slice.more);
	return rc < 0 ? -1 : 0;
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

json_t *read_page(struct store *store, const struct journal_query *query, bool *more,
		  struct error *err)
{
	struct page page = {json_array(), query->limit};
	int rc = page.events ? read_scan(store, query, add_to_page, &page, err)
			     : error_no_memory(err);

	*more = page.more;
	return json_unless_failed(page.events, rc);
}
