/*
 * A crash within a commit leaves a file that SQLite must roll back before anyone can read it. That
 * needs a write, so a reader has it done in a private copy under $TMPDIR. It blocks. Any thread.
 */
#ifndef RIPSTOP_JOURNAL_ROLLBACK_H
#define RIPSTOP_JOURNAL_ROLLBACK_H

#include "journal/database.h"

/* The copy has no name left when this returns. */
struct database *rollback_open_copy(const char *path, struct error *err);

#endif
