/*
 * Reads stored events. It holds the store for one slice of rows at a time and parses them
 * afterwards, so no query delays a commit for long. Any thread but the loop's.
 */
#ifndef RIPSTOP_JOURNAL_READ_H
#define RIPSTOP_JOURNAL_READ_H

#include "journal/store.h"

/* See journal_scan and journal_read. */
int read_scan(struct store *store, const struct journal_query *query, journal_visitor *visit,
	      void *arg, struct error *err);
json_t *read_page(struct store *store, const struct journal_query *query, bool *more,
		  struct error *err);

#endif
