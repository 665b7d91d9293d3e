#include "journal/read.h"

#include <errno.h>
#include <stdlib.h>

#include "base/json_scan.h"
#include "model/event_filter.h"

struct scan {
	journal_visitor *visit;
	void *arg;
	bool text_is_enough; /* so the visitor may get a NULL event, which saves most of the time */
	int64_t starts;	     /* a result, as in a slice */
};

/* A row that is no longer JSON must not hide the rest, so events_lost is served in its place. */
static int parse_row(const struct database_row *row, const struct journal_query *query,
		     const struct scan *how)
{
	/* The table has no columns for these two, so the query has only narrowed them down. */
	const struct event_filter rest = {.code = query->code, .subject = query->subject};
	const char *text = row->body;
	struct buf substitute = {0};
	json_t *event;
	int rc = -1;

	errno = 0;
	if (!(event = json_loads(text, 0, NULL)) && errno != ENOMEM) {
		event = json_with(event_create(EVENT_EVENTS_LOST, row->time,
					       "this event is damaged in the journal"),
				  "id", json_integer(row->id));
		buf_json(&substitute, event);
		text = substitute.failed ? NULL : substitute.data;
	}
	if (event && text)
		rc = event_filter_passes(&rest, event) ? how->visit(how->arg, event, text) : 0;
	json_decref(event);
	buf_free(&substitute);
	return rc;
}

static int visit_row(const struct database_row *row, const struct journal_query *query,
		     const struct scan *how, struct error *err)
{
	const char *end = how->text_is_enough && row->body[0] == '{' ? json_scan(row->body) : NULL;
	int rc = end && !*end ? how->visit(how->arg, NULL, row->body) : parse_row(row, query, how);

	return rc < 0 ? error_no_memory(err) : rc;
}

static int scan(struct slices from, const struct journal_query *query, struct scan *how,
		struct error *err)
{
	struct database_slice slice = {0};
	int rc;

	do {
		slice.count = 0;
		slice.more = false;
		rc = from.next(from.arg, query, &slice, err);
		for (size_t i = 0; i < slice.count; i++) {
			if (rc == 0)
				rc = visit_row(&slice.rows[i], query, how, err);
			free(slice.rows[i].body);
		}
	} while (rc == 0 && slice.more);
	how->starts = slice.starts;
	return rc < 0 ? -1 : 0;
}

int read_scan(struct slices from, const struct journal_query *query, journal_visitor *visit,
	      void *arg, struct error *err)
{
	return scan(from, query, &(struct scan){visit, arg}, err);
}

struct page {
	struct buf *out;
	size_t room;  /* in events */
	size_t start; /* of the first event in `out` */
	bool more;
};

static int add_to_page(void *arg, json_t *event, const char *text)
{
	struct page *page = arg;

	page->more = !page->room || page->out->len - page->start >= JOURNAL_PAGE_BYTES;
	if (page->more)
		return 1;
	page->room--;
	if (page->out->len > page->start)
		buf_putc(page->out, ',');
	buf_puts(page->out, text);
	return 0;
}

static void put_member(struct buf *out, const char *before, json_t *value)
{
	buf_puts(out, before);
	buf_json(out, value);
	json_decref(value);
}

int read_page(struct slices from, const struct journal_query *query, const char *node,
	      struct buf *out, struct error *err)
{
	struct page page = {out, query->limit};
	struct scan how = {add_to_page, &page, .text_is_enough = !query->code && !query->subject};

	put_member(out, "{\"node\":", json_text(node));
	put_member(out, ",\"time\":", json_time(clock_wall()));
	buf_puts(out, ",\"events\":[");
	page.start = out->len;
	if (scan(from, query, &how, err) < 0)
		return -1;
	put_member(out, "],\"starts\":", how.starts ? json_time(how.starts) : json_null());
	buf_printf(out, ",\"more\":%s}\n", page.more ? "true" : "false");
	return out->failed ? error_no_memory(err) : 0;
}
