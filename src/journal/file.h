/* Opens the journal's file, and detects and recovers from damage to it. One thread at a time. */
#ifndef RIPSTOP_JOURNAL_FILE_H
#define RIPSTOP_JOURNAL_FILE_H

#include <sys/stat.h>

#include "journal/batch.h"
#include "journal/database.h"
#include "journal/folder.h"

struct journal_file {
	struct folder folder;
	char path[PATH_MAX], rollback_path[PATH_MAX]; /* the second is SQLite's rollback journal */
	struct database *database;		      /* NULL while the file cannot be opened */
	struct stat status;			      /* as the last commit left it */
	struct receipt expected; /* what the file must hold when it is opened */
	json_t *values;		 /* those that the open file is known to hold */
	bool loaded;		 /* the first opening is over */
};

/*
 * Opens the file for the first time, and fills an empty batch with its values, last id and summary.
 * Damage is noted in the batch, and is not a failure. Call journal_file_close even if this fails.
 */
int journal_file_load(struct journal_file *file, const char *folder, struct batch *batch,
		      struct error *err);
void journal_file_close(struct journal_file *file);

/* Opens the file again for a commit, and creates it if it is missing. */
int journal_file_reopen(struct journal_file *file, struct batch *batch, struct error *err);
/* Renames a damaged file. On entry, `err` describes the damage. */
int journal_file_set_aside(struct journal_file *file, struct batch *batch, struct error *err);
/* Whether the file was removed, replaced or truncated since the last commit. */
bool journal_file_changed(const struct journal_file *file);

#endif
