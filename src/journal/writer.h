/* The thread that commits batches to the store, one at a time. Call it from the loop's thread. */
#ifndef RIPSTOP_JOURNAL_WRITER_H
#define RIPSTOP_JOURNAL_WRITER_H

#include "journal/store.h"

struct writer *writer_create(struct store *store, struct error *err);
/* The writer must be idle. */
void writer_destroy(struct writer *writer);

/* The batch belongs to the writer until writer_wait returns true. */
void writer_start(struct writer *writer, struct batch *batch);
/* Becomes readable when the commit has ended. */
int writer_fd(const struct writer *writer);
/* Waits at most `timeout` for the commit to end, and returns whether it has. */
bool writer_wait(struct writer *writer, int64_t timeout);

#endif
