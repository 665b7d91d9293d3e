/*
 * Writes a copy of what is read, as a tree of the same shape. Paths have no link in them, and a
 * NULL capture ignores them. Any thread.
 */
#ifndef RIPSTOP_READER_CAPTURE_H
#define RIPSTOP_READER_CAPTURE_H

#include <stddef.h>

#include "base/error.h"

/* Holds the format's version, and what did not come from files. */
#define CAPTURE_FOLDER "ripstop"

struct capture *capture_create(const char *folder, struct error *err);
void capture_destroy(struct capture *capture);

void capture_folder(struct capture *capture, const char *path);
void capture_file(struct capture *capture, const char *path, const void *data, size_t len);
void capture_link(void *capture, const char *path, const char *target);
/* Fails if any of the writes above failed. */
int capture_result(struct capture *capture, struct error *err);

/* Fails if the tree at `root` is a capture in a format that this version does not know. */
int capture_check_version(int root, struct error *err);

#endif
