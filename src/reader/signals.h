/* The kernel's own signals that something changed. Call everything here from one thread. */
#ifndef RIPSTOP_READER_SIGNALS_H
#define RIPSTOP_READER_SIGNALS_H

#include "model/snapshot.h"

/* rtnetlink and uevents, for a live tree. */
struct wakeups *wakeups_create(struct error *err);
void wakeups_destroy(struct wakeups *wakeups);
int wakeups_fd(const struct wakeups *wakeups);
/* Reads what is waiting, and returns the SWEEP_ parts that it makes worth reading now. */
unsigned wakeups_read(struct wakeups *wakeups, const struct snapshot *snapshot);

/*
 * The log at ROOT/dev/kmsg, from its oldest record. In a tree that is not live it may be a plain
 * file that grows, is replaced or appears later, or a FIFO.
 */
struct kmsg *kmsg_create(const char *root, struct error *err);
void kmsg_destroy(struct kmsg *kmsg);
/* Readable when there are records. The same for its whole life, whatever the file does. */
int kmsg_fd(const struct kmsg *kmsg);
/*
 * Appends about a thousand, at most, of the new records of the kernel's own facility; the caller
 * frees `log->records`. Call it on each poll too. Fails if the log exists and cannot be read.
 */
int kmsg_read(struct kmsg *kmsg, struct kernel_log *log, struct error *err);
/*
 * Appends the wanted records of the log as it is now: about 32,000 at most, out of a million. It
 * adds none if the log cannot be read, as by most users.
 */
void kmsg_read_once(const char *root, bool (*wanted)(const char *text), struct kernel_log *log);

#endif
