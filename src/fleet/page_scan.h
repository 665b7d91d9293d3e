/*
 * Finds the events in a page of GET /v1/events without building them. An event that is only passed
 * on costs far less time and memory this way. Any thread.
 */
#ifndef RIPSTOP_FLEET_PAGE_SCAN_H
#define RIPSTOP_FLEET_PAGE_SCAN_H

#include "base/json.h"

struct event_text {
	const char *text; /* a valid JSON object, within the page */
	size_t len;
	/* It has a kind, an id and a time as agents write them, and no "node". Else parse it. */
	bool plain;
	int64_t id, time; /* if it is plain */
};

struct page_scan {
	struct event_text *events;
	size_t count;
	json_t *rest; /* the page, with an empty list of events */
};

/*
 * Returns false if the page is not in the compact form that agents write, or without memory; then
 * parse it whole. A NUL must follow the text. Free the result in either case.
 */
bool page_scan(const char *text, size_t len, struct page_scan *page);
void page_scan_free(struct page_scan *page);

#endif
