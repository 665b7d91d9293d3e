/*
 * Finds the stuck helpers of other processes, such as the agent before a restart, or an earlier
 * `ripstop check`. Each helper holds a shared lock on one byte of a common, empty file, and the
 * kernel drops that lock when the helper ends. The byte's offset is a hash of the helper's name,
 * followed by its deadline. So a lock whose deadline has passed is a stuck helper.
 *
 * Locks without a deadline show that a source is in use, so that `ripstop maintenance` can wait
 * until no process has NVML open. Any thread.
 */
#ifndef RIPSTOP_READER_HELPER_LOCKS_H
#define RIPSTOP_READER_HELPER_LOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How a source is in use. */
enum source_use {
	USE_READING, /* a reading is under way, and may yet start helpers */
	USE_HELPER,  /* one of its helpers exists, stuck or not */
};

/* The file lies beside the agent's socket. */
void helper_locks_path(const char *socket, char *path, size_t size);
/* Returns -1 if the file cannot be used. The other functions accept that, and find no helpers. */
int helper_locks_open(const char *path, bool create);
/* Called in the helper. `deadline` is on the monotonic clock. */
void helper_locks_take(int fd, const char *name, int64_t deadline);
bool helper_locks_is_stuck(int fd, const char *name);
size_t helper_locks_count_stuck(int fd);
void helper_locks_set_use(int fd, const char *source, enum source_use use, bool on);
bool helper_locks_in_use(int fd, const char *source, enum source_use use);

#endif
