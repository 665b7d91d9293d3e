#include "run/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* Unlike lseek, this does not wait for a write that hangs on a dead mount. */
static int64_t position_of(int fd)
{
	struct buf text = {0};
	int64_t position = 0;
	char path[32];

	TEXT_FORMAT(path, "/proc/self/fdinfo/%d", fd);
	if (file_read(path, 4096, &text, NULL) == 0 && text_starts(buf_text(&text), "pos:"))
		position = strtoll(text.data + strlen("pos:"), NULL, 10);
	buf_free(&text);
	return position;
}

int stream_watch(struct stream *stream, int fd, int inotify)
{
	char path[32], target[16] = "";
	struct stat status;

	*stream = (struct stream){.fd = fd, .position = -1, .writers = WRITERS_SHARED};
	/* The caller had closed this stream. It is /dev/null in the watcher only. */
	if (fcntl(fd, F_GETFD) & FD_CLOEXEC)
		return 0;
	TEXT_FORMAT(path, "/proc/self/fd/%d", fd);
	/* Newer kernels accept a watch on a memfd, but report nothing for it. */
	if (readlink(path, target, sizeof target - 1) > 0 && text_starts(target, "/memfd:")) {
		errno = EOPNOTSUPP;
		return -1;
	}
	/* A device such as /dev/null or a terminal counts as shared, since anyone may open it. */
	if (fstat(fd, &status) == 0 && !S_ISCHR(status.st_mode)) {
		stream->writers = WRITERS_UNKNOWN;
		if (S_ISREG(status.st_mode))
			stream->position = position_of(fd);
	}
	return stream->watch = inotify_add_watch(inotify, path, IN_MODIFY);
}

void stream_mark_seen(struct stream *stream)
{
	if (stream->modified && stream->position >= 0 && stream->writers != WRITERS_SHARED)
		stream->position = position_of(stream->fd);
	stream->modified = false;
}

/* Compares the text of each link, since following a link could hang on a dead mount. */
static bool can_write(pid_t pid, const char *target)
{
	const struct dirent *entry;
	bool found = false;
	char link[PATH_MAX];
	DIR *fds;

	TEXT_FORMAT(link, "/proc/%d/fd", pid);
	if (!(fds = opendir(link)))
		return false;
	while (!found && (entry = readdir(fds))) {
		ssize_t len = readlinkat(dirfd(fds), entry->d_name, link, sizeof link - 1);
		struct stat status;

		link[len < 0 ? 0 : len] = '\0';
		found = text_equal(link, target) &&
			fstatat(dirfd(fds), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			(status.st_mode & S_IWUSR);
	}
	closedir(fds);
	return found;
}

static bool is_listed(const struct descendants *descendants, pid_t pid)
{
	for (size_t i = 0; i < descendants->count; i++)
		if (descendants->items[i].pid == pid)
			return true;
	return false;
}

static bool is_descendant(struct descendants *descendants, pid_t pid)
{
	if (!is_listed(descendants, pid))
		descendants_scan(descendants);
	return is_listed(descendants, pid);
}

static bool is_shared(const struct stream *stream, struct descendants *descendants)
{
	char path[32], target[PATH_MAX] = "";
	bool shared = false;
	DIR *proc;
	pid_t pid;

	TEXT_FORMAT(path, "/proc/self/fd/%d", stream->fd);
	if (readlink(path, target, sizeof target - 1) < 0 || !(proc = opendir("/proc")))
		return true;
	while (!shared && (pid = proc_next(proc)))
		shared = pid != getpid() && can_write(pid, target) &&
			 !is_descendant(descendants, pid);
	closedir(proc);
	return shared;
}

bool stream_has_own_write(struct stream *stream, struct descendants *descendants)
{
	/* A process that opened the file by name has its own position, and does not move ours. */
	if (!stream->modified || stream->writers == WRITERS_SHARED ||
	    (stream->position >= 0 && position_of(stream->fd) == stream->position))
		return false;
	/* One check is enough, since only the descendants can pass the descriptor on afterwards. */
	if (stream->writers == WRITERS_UNKNOWN)
		stream->writers = is_shared(stream, descendants) ? WRITERS_SHARED : WRITERS_OWN;
	return stream->writers == WRITERS_OWN;
}
