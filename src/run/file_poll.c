#include "run/touch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

struct touch {
	const char *path;
	int interval;
	struct pulse *pulse;
};

/* Without the flag, NFS answers from its cache for up to a minute. */
static bool look(const char *path, struct statx *status)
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

	if (!look(path, &now))
		return false;
	changed = now.stx_ino != before->stx_ino || now.stx_size != before->stx_size ||
		  !same_time(now.stx_mtime, before->stx_mtime) ||
		  !same_time(now.stx_ctime, before->stx_ctime);
	*before = now;
	return changed;
}

static void *follow(void *arg)
{
	struct touch *touch = arg;
	struct statx seen = {0};

	look(touch->path, &seen);
	for (;;) {
		poll(NULL, 0, touch->interval);
		if (has_changed(touch->path, &seen))
			pulse_activity(touch->pulse);
	}
	return NULL;
}

int touch_follow(const char *path, int64_t interval, struct pulse *pulse, struct error *err)
{
	struct touch *touch = malloc(sizeof *touch);
	pthread_t thread;

	if (touch) {
		*touch = (struct touch){path, (int)interval, pulse};
		errno = pthread_create(&thread, NULL, follow, touch);
	}
	if (!touch || errno) {
		error_errno(err, "cannot start a thread to follow %s", path);
		free(touch);
		return -1;
	}
	pthread_detach(thread);
	return 0;
}
