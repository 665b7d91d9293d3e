/*
 * Counts a change to a file as a sign of life. It polls, since inotify misses what other machines
 * write, and on a thread, since a network file system may hang. Main thread.
 */
#ifndef RIPSTOP_RUN_TOUCH_H
#define RIPSTOP_RUN_TOUCH_H

#include "base/error.h"
#include "run/pulse.h"

/* The file need not exist yet. `path` and `pulse` must last as long as the process. */
int touch_follow(const char *path, int64_t interval, struct pulse *pulse, struct error *err);

#endif
