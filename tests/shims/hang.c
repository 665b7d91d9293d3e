/*
 * Preloaded: a read or listing of FILE blocks for as long as FILE.hang exists, as on a sick
 * adapter. So do stat and access, as on a share whose server is away. With HANG_MARKS=DIR the mark
 * is DIR/FILE.hang, for files in /proc, where no mark can be made.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void wait_for_path(const char *file)
{
	const char *folder = getenv("HANG_MARKS");
	char mark[2 * PATH_MAX];
	struct stat st;

	snprintf(mark, sizeof mark, "%s%s.hang", folder ? folder : "", file);
	while (lstat(mark, &st) == 0)
		usleep(10000);
}

static void wait_while_marked(int fd)
{
	char link[64], file[PATH_MAX] = "";

	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	if (readlink(link, file, sizeof file - 1) > 0)
		wait_for_path(file);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	wait_while_marked(fd);
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	wait_while_marked(fd);
	return syscall(SYS_read, fd, buf, nbytes);
}

/* A listing begins by rewinding its folder. */
off_t lseek(int fd, off_t offset, int whence)
{
	wait_while_marked(fd);
	return syscall(SYS_lseek, fd, offset, whence);
}

int stat(const char *file, struct stat *buf)
{
	wait_for_path(file);
	return fstatat(AT_FDCWD, file, buf, 0);
}

int access(const char *name, int type)
{
	wait_for_path(name);
	return faccessat(AT_FDCWD, name, type, 0);
}
