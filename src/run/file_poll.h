/*
 * Counts a change to a file as a sign of life. It polls, because inotify misses what other machines
 * write. It uses a thread, because a network file system may hang. Main thread.
 */
#ifndef RIPSTOP_RUN_FILE_POLL_H
#define RIPSTOP_RUN_FILE_POLL_H

#include "base/error.h"
#include "run/heartbeat.h"

/* The file need not exist yet. `path` and `heartbeat` must last as long as the process. */
int file_poll_start(const char *path, int64_t interval, struct heartbeat *heartbeat,
		    struct error *err);

#endif
