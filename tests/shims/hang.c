/*
 * Preloaded: a read of FILE blocks for as long as FILE.hang exists, as on a sick adapter. With
 * HANG_MARKS=DIR the mark is DIR/FILE.hang, for files in /proc, where no mark can be made.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void wait_while_marked(int fd)
{
	const char *folder = getenv("HANG_MARKS");
	char link[64], file[PATH_MAX], mark[2 * PATH_MAX];
	struct stat st;
	ssize_t len;

	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	if ((len = readlink(link, file, sizeof file)) <= 0)
		return;
	snprintf(mark, sizeof mark, "%s%.*s.hang", folder ? folder : "", (int)len, file);
	while (lstat(mark, &st) == 0)
		usleep(10000);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	wait_while_marked(fd);
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
