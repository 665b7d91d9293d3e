/*
 * The state folder as the journal uses it: a lock that only the agent can take, and files that only
 * the agent can open. The folder itself stays open to all, since `ripstop check` reads the pushed
 * spec there.
 *
 * The lock file also holds a receipt of the last commit. With it, a later agent can distinguish
 * a journal that was deleted, emptied or restored from a backup from one that never existed. One
 * thread at a time.
 */
#ifndef RIPSTOP_JOURNAL_FOLDER_H
#define RIPSTOP_JOURNAL_FOLDER_H

#include <limits.h>

#include "journal/types.h"

struct receipt {
	bool exists; /* a journal has been stored in this folder */
	bool has_summary;
	int64_t last_id;
	char summary[JOURNAL_SUMMARY_SIZE];
};

/* Start it with `path` set, and both descriptors -1. */
struct folder {
	char path[PATH_MAX];
	int lock_file, directory;
	bool had_lock_file;	/* and it was not empty; older versions created none */
	struct receipt receipt; /* what the lock file holds */
};

/* Creates the folder, locks it, and reads the receipt. Does nothing while the lock is in place. */
int folder_lock(struct folder *folder, struct error *err);
void folder_unlock(struct folder *folder);
/* Does nothing if the receipt is unchanged. On failure, the older receipt remains. */
void folder_write_receipt(struct folder *folder, int64_t last_id,
			  const char *summary /* or NULL */);

/* Denies other users access to the file, even if they have it open. The file may be missing. */
void folder_make_private(const char *path);

#endif
