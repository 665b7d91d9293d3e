/* A page as embed.py compiles it, and how it is filled in. Private to this folder. Any thread. */
#ifndef RIPSTOP_RENDER_HTML_PAGE_H
#define RIPSTOP_RENDER_HTML_PAGE_H

#include "base/buf.h"

/* The fixed text of a page, around the two parts that differ between reports. */
struct page {
	const char *before_plain, *before_data, *rest;
};

extern const struct page check_page, explain_page, plain_page, probe_page;

void page_fill(const struct page *page, const char *plain, const char *json, struct buf *out);

#endif
