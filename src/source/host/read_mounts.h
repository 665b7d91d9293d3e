/* The parts of the reader of mounts, which read_mounts.c puts together. */
#ifndef RIPSTOP_SOURCE_HOST_READ_MOUNTS_H
#define RIPSTOP_SOURCE_HOST_READ_MOUNTS_H

#include "reader/helper.h"
#include "source/host/mounts.h"

/* The source's state, which tells when the host's list has changed. */
void *mounts_watch_open(void);
void mounts_watch_close(void *state);

/*
 * Fills in the reading's list of mounts anew. Unless `whole` is set, it stops early on a host with
 * very many. `lines` gets the lines that were kept, for a capture. Worker threads.
 */
int mounts_read_list(struct mounts_reading *reading, struct reader *reader, bool whole,
		     struct buf *lines, struct error *err);
#define HOST_MOUNTINFO "proc/1/mountinfo"

/*
 * Probes one mount, in a helper process. The key is "NAME@ID", and the argument is MOUNT_TEST_WRITE
 * or empty. The answer has two parts, an empty JSON object at once, and then one with:
 *
 *   id                  of the mount that the path led to
 *   bytes, free_bytes   from statvfs, as are `inodes` and `free_inodes`
 *   error               the errno, if the path could not be opened or statvfs failed
 *   write_error         the errno of the write test, or 0
 */
int mounts_helper(const struct helper *helper, struct error *err);
#define MOUNT_TEST_WRITE "write"

#endif
