#include "run/file_poll.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

struct file_poll {
	const char *path;
	int interval;
	struct heartbeat *heartbeat;
};

/* Without the flag, NFS answers from its cache for up to a minute. */
static bool read_status(const char *path, struct statx *status)
{
	return statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, status) == 0;
}

static bool same_time(struct statx_timestamp a, struct statx_timestamp b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool has_changed(const char *path, struct statx *before)
{
	struct statx now;
	bool changed;

	if (!read_status(path, &now))
		return false;
	changed = now.stx_ino != before->stx_ino || now.stx_size != before->stx_size ||
		  !same_time(now.stx_mtime, before->stx_mtime) ||
		  !same_time(now.stx_ctime, before->stx_ctime);
	*before = now;
	return changed;
}

static void *follow(void *arg)
{
	struct file_poll *file = arg;
	struct statx seen = {0};

	read_status(file->path, &seen);
	for (;;) {
		poll(NULL, 0, file->interval);
		if (has_changed(file->path, &seen))
			heartbeat_activity(file->heartbeat);
	}
	return NULL;
}

int file_poll_start(const char *path, int64_t interval, struct heartbeat *heartbeat,
		    struct error *err)
{
	struct file_poll *file = malloc(sizeof *file);
	pthread_t thread;

	if (file) {
		*file = (struct file_poll){path, (int)interval, heartbeat};
		errno = pthread_create(&thread, NULL, follow, file);
	}
	if (!file || errno) {
		error_errno(err, "cannot start a thread to follow %s", path);
		free(file);
		return -1;
	}
	pthread_detach(thread);
	return 0;
}
