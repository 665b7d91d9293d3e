#include "reader/helper_locks.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

/*
 * The low bits of an offset are the deadline in milliseconds, which last for 34 years of uptime.
 * A coarser one would let the next `check` start before the last one's helper counts as stuck.
 */
#define DEADLINE_BITS 40
#define HASH_BITS (63 - DEADLINE_BITS)
#define DEADLINE_MASK ((INT64_C(1) << DEADLINE_BITS) - 1)

void helper_locks_path(const char *socket, char *path, size_t size)
{
	const char *slash = strrchr(socket, '/');

	text_format(path, size, "%.*shelpers.lock", slash ? (int)(slash + 1 - socket) : 0, socket);
}

int helper_locks_open(const char *path, bool create)
{
	/* The file is private, since anyone who can open it could make a helper look stuck. */
	int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (create ? O_CREAT : 0);

	return open(path, flags, 0600);
}

static off_t first_offset(const char *name)
{
	return (off_t)(hash32_text(HASH32_START, name) >> (32 - HASH_BITS)) << DEADLINE_BITS;
}

/*
 * A process can also hang while it exits, as the kernel closes a device or a file on a share. A
 * POSIX lock is gone by then. The kernel drops this kind after the files that were opened later.
 */
void helper_locks_take(int fd, const char *name, int64_t deadline)
{
	off_t offset = first_offset(name) + deadline;

	fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = offset, .l_len = 1});
}

/* Returns the offset of any one lock from `start` up to `end`, or -1. */
static off_t find_lock(int fd, off_t start, off_t end)
{
	struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = end - start};

	if (fd < 0 || start >= end || fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return -1;
	return lock.l_len == 1 ? lock.l_start : -1;
}

bool helper_locks_is_stuck(int fd, const char *name)
{
	off_t start = first_offset(name);

	return find_lock(fd, start, start + clock_mono() + 1) >= 0;
}

/* The kernel returns any lock of a range, so this narrows the range until none is lower. */
static off_t find_lowest_lock(int fd, off_t start)
{
	off_t lowest = -1;

	for (off_t end = INT64_MAX; (end = find_lock(fd, start, end)) >= 0;)
		lowest = end;
	return lowest;
}

size_t helper_locks_count_stuck(int fd)
{
	int64_t now = clock_mono();
	size_t count = 0;

	for (off_t offset = -1; (offset = find_lowest_lock(fd, offset + 1)) >= 0;)
		count += (offset & DEADLINE_MASK) <= now;
	return count;
}

/* Its deadline is decades away, so it never counts as stuck. Adjacent locks would be merged. */
static off_t use_offset(const char *source, enum source_use use)
{
	return first_offset(source) + DEADLINE_MASK - 1 - 2 * (off_t)use;
}

void helper_locks_set_use(int fd, const char *source, enum source_use use, bool on)
{
	struct flock lock = {
		.l_type = on ? F_RDLCK : F_UNLCK, .l_start = use_offset(source, use), .l_len = 1};

	fcntl(fd, F_OFD_SETLK, &lock);
}

bool helper_locks_in_use(int fd, const char *source, enum source_use use)
{
	off_t offset = use_offset(source, use);

	return find_lock(fd, offset, offset + 1) >= 0;
}
