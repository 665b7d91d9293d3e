/*
 * A slow or hung disk, for LD_PRELOAD. A sync of anything below the folder $SLOW_FOLDER waits while
 * the file $SLOW_WHILE exists, but for at most $SLOW_MS milliseconds if that is set. Each such sync
 * first appends a line to $SLOW_WHILE, so that a test can tell that one has begun.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STEP_MS = 10 };

static bool is_below(int fd, const char *folder)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof path - 1) > 0 &&
	       strncmp(path, folder, strlen(folder)) == 0;
}

static void delay(int fd)
{
	const char *flag = getenv("SLOW_WHILE"), *folder = getenv("SLOW_FOLDER");
	const char *limit = getenv("SLOW_MS");
	long left = limit ? strtol(limit, NULL, 10) : LONG_MAX;
	int log;

	if (!flag || !folder || !is_below(fd, folder) ||
	    (log = open(flag, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
		return;
	dprintf(log, "sync\n");
	close(log);
	for (; left > 0 && access(flag, F_OK) == 0; left -= STEP_MS)
		usleep(STEP_MS * 1000);
}

int fsync(int fd)
{
	delay(fd);
	return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
	delay(fildes);
	return (int)syscall(SYS_fdatasync, fildes);
}
