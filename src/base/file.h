/* Whole files, read with a limit and replaced atomically. Any thread. */
#ifndef RIPSTOP_BASE_FILE_H
#define RIPSTOP_BASE_FILE_H

#include <sys/types.h>

#include "base/buf.h"

/* Appends the file to `out`. On failure errno tells why: ENOENT, or EFBIG past the limit. */
int file_read(const char *path, size_t limit, struct buf *out, struct error *err);
/* The same for a path on a command line, where "-" means standard input. */
int file_read_input(const char *path, size_t limit, struct buf *out, struct error *err);
/* The same for an open descriptor; `name` is for messages. */
int file_read_fd(int fd, const char *name, size_t limit, struct buf *out, struct error *err);
int file_write_all(int fd, const void *data, size_t len);

/* When these return 0 the change is on disk. A crash leaves the old file or the new, whole. */
int file_replace(const char *path, const void *data, size_t len, mode_t mode, struct error *err);
int file_remove(const char *path, struct error *err);
/* Syncs the folder that holds `path`, so that a rename or removal survives a crash. */
int file_sync_parent(const char *path, struct error *err);

/* Creates the folder and any missing parents. */
int file_make_dirs(const char *path, mode_t mode, struct error *err);
/* Takes an exclusive lock, held until the descriptor is closed; EWOULDBLOCK after `wait` ms. */
int file_lock(const char *path, int64_t wait, struct error *err);
/* Accepts -1, and keeps errno. */
void file_close(int fd);

#endif
