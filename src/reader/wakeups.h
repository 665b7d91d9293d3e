/* The kernel's own signals that something changed. Call everything here from one thread. */
#ifndef RIPSTOP_READER_WAKEUPS_H
#define RIPSTOP_READER_WAKEUPS_H

#include "model/snapshot.h"

/* rtnetlink and uevents, for a live tree. */
struct wakeups *wakeups_create(struct error *err);
void wakeups_destroy(struct wakeups *wakeups);
int wakeups_fd(const struct wakeups *wakeups);
/* Reads what is waiting, and returns the SWEEP_ parts that it makes worth reading now. */
unsigned wakeups_read(struct wakeups *wakeups, const struct snapshot *snapshot);

#endif
