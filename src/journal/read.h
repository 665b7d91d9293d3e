/*
 * Reads stored events. It holds the store for one slice of rows at a time and parses them
 * afterwards, so no query delays a commit for long. Any thread but the loop's.
 */
#ifndef RIPSTOP_JOURNAL_READ_H
#define RIPSTOP_JOURNAL_READ_H

#include "journal/database.h"

/* Where the rows come from. `next` is as database_events. */
struct slices {
	int (*next)(void *arg, const struct journal_query *query, struct database_slice *slice,
		    struct error *err);
	void *arg;
};

/* See journal_scan and journal_read. */
int read_scan(struct slices from, const struct journal_query *query, journal_visitor *visit,
	      void *arg, struct error *err);
int read_page(struct slices from, const struct journal_query *query, const char *node,
	      struct buf *out, struct error *err);

#endif
