/*
 * Finds the stuck helpers of other processes, such as the agent before a restart, or an earlier
 * `ripstop check`. Each helper holds a shared lock on one byte of a common, empty file, and the
 * kernel drops that lock when the helper ends. The byte's offset is a hash of the helper's name,
 * followed by its deadline. So a lock whose deadline has passed is a stuck helper. Any thread.
 */
#ifndef RIPSTOP_READER_HELPER_LOCKS_H
#define RIPSTOP_READER_HELPER_LOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns -1 if the file cannot be used. The other functions accept that, and find no helpers. */
int helper_locks_open(const char *path, bool create);
/* Called in the helper. `deadline` is on the monotonic clock. */
void helper_locks_take(int fd, const char *name, int64_t deadline);
bool helper_locks_is_stuck(int fd, const char *name);
size_t helper_locks_count_stuck(int fd);

#endif
