/*
 * The journal on disk. Every function here may block for as long as the disk does. Commits and
 * reads may come from different threads, and take turns.
 */
#ifndef RIPSTOP_JOURNAL_STORE_H
#define RIPSTOP_JOURNAL_STORE_H

#include "journal/batch.h"
#include "journal/database.h"

/* Fills an empty batch with what is stored; see journal_file_load. */
struct store *store_open(const char *folder, const struct journal_limits *limits,
			 struct batch *batch, struct error *err);
void store_close(struct store *store);

/*
 * Stores the batch in one transaction, and sets its outcome. If the batch holds nothing new, this
 * only checks that the file is still in place. A batch that is marked as failed is skipped.
 */
void store_commit(struct store *store, struct batch *batch);
/* Reads the next slice of a query. Fails with EBUSY if a commit holds the file for over 5 s. */
int store_read(struct store *store, const struct journal_query *query, struct database_slice *slice,
	       struct error *err);

#endif
