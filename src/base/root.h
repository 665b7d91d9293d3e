/*
 * A folder that stands for "/": links inside it never lead out. Paths are relative to it, with
 * or without a leading slash. Any thread.
 */
#ifndef RIPSTOP_BASE_ROOT_H
#define RIPSTOP_BASE_ROOT_H

#include <stdbool.h>

#include "base/buf.h"
#include "base/strlist.h"

/* Returns a descriptor of the folder, which the other functions take as `root`. */
int root_open(const char *folder, struct error *err);
/* open(2). It never blocks on a FIFO, and the descriptor is non-blocking. */
int root_open_file(int root, const char *path, int flags);
/* Like file_read; anything but a regular file fails with EINVAL. */
int root_read(int root, const char *path, size_t limit, struct buf *out, struct error *err);
/* Adds the folder's entries, in natural order. */
int root_list(int root, const char *path, struct strlist *names);
/* The same for an open folder. */
int root_list_fd(int folder, struct strlist *names);

typedef void root_link_fn(void *arg, const char *link, const char *target);
/* realpath(3), without a leading slash. `followed`, if not NULL, is called for each link. */
int root_resolve(int root, const char *path, char *real, size_t size, root_link_fn *followed,
		 void *arg);

#endif
