#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

void file_close(int fd)
{
	int saved = errno;

	if (fd >= 0)
		close(fd);
	errno = saved;
}

int file_read_fd(int fd, const char *name, size_t limit, struct buf *out, struct error *err)
{
	char chunk[8192];
	size_t total = 0;
	ssize_t len;

	while ((len = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
		total += (size_t)len;
		if (total > limit) {
			errno = EFBIG;
			return error_set(err, "%s: larger than the limit of %zu bytes", name,
					 limit);
		}
		buf_add(out, chunk, (size_t)len);
	}
	if (len < 0)
		return error_errno(err, "cannot read %s", name);
	return out->failed ? error_no_memory(err) : 0;
}

int file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
	/* Opened non-blocking, so that a FIFO with no writer is empty, and a pipe still works. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), rc;

	if (fd < 0)
		return error_errno(err, "cannot read %s", path);
	fcntl(fd, F_SETFL, 0);
	rc = file_read_fd(fd, path, limit, out, err);
	file_close(fd);
	return rc;
}

int file_read_input(const char *path, size_t limit, struct buf *out, struct error *err)
{
	if (strcmp(path, "-") == 0)
		return file_read_fd(STDIN_FILENO, "standard input", limit, out, err);
	return file_read(path, limit, out, err);
}

int file_write_all(int fd, const void *data, size_t len)
{
	for (const char *at = data; len;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, len));

		if (written < 0)
			return -1;
		at += written;
		len -= (size_t)written;
	}
	return 0;
}

int file_sync_parent(const char *path, struct error *err)
{
	char copy[PATH_MAX];
	int fd, rc = 0;

	TEXT_SET(copy, path);
	fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fsync(fd) < 0)
		rc = error_errno(err, "cannot sync the folder of %s", path);
	file_close(fd);
	return rc;
}

int file_replace(const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	char temporary[PATH_MAX];
	int fd;

	errno = ENAMETOOLONG;
	fd = TEXT_FORMAT(temporary, "%s.new-XXXXXX", path) ? mkostemp(temporary, O_CLOEXEC) : -1;
	if (fd < 0)
		return error_errno(err, "cannot write %s", path);
	if (fchmod(fd, mode) < 0 || file_write_all(fd, data, len) < 0 || fsync(fd) < 0 ||
	    rename(temporary, path) < 0) {
		int saved = errno;

		unlink(temporary);
		close(fd);
		errno = saved;
		return error_errno(err, "cannot write %s", path);
	}
	close(fd);
	return file_sync_parent(path, err);
}

int file_remove(const char *path, struct error *err)
{
	if (unlink(path) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "cannot remove %s", path);
	return file_sync_parent(path, err);
}

int file_make_dirs(const char *path, mode_t mode, struct error *err)
{
	char partial[PATH_MAX];
	struct stat st;

	errno = ENAMETOOLONG;
	if (!TEXT_SET(partial, path))
		return error_errno(err, "cannot make the folder %s", path);
	for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(partial, 0755); /* a failure here shows in the last step */
	}
	if (mkdir(path, mode) < 0 &&
	    (errno != EEXIST || stat(path, &st) < 0 || !S_ISDIR(st.st_mode)))
		return error_errno(err, "cannot make the folder %s", path);
	return 0;
}

int file_lock(const char *path, int64_t wait, struct error *err)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	int64_t deadline = clock_mono() + wait;

	if (fd < 0)
		return error_errno(err, "cannot open the lock %s", path);
	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK || clock_mono() >= deadline) {
			file_close(fd);
			if (errno == EWOULDBLOCK)
				return error_set(err, "another process holds the lock %s", path);
			return error_errno(err, "cannot lock %s", path);
		}
		usleep(2000);
	}
	return fd;
}
