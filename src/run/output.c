#include "run/output.h"

#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

int output_open(struct output *output, struct descendants *descendants, int64_t interval,
		struct error *err)
{
	int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	descendants_scan(descendants);
	*output = (struct output){
		.descendants = descendants,
		.interval = interval,
		.inotify = -1,
		.written = descendants_written(descendants),
	};
	if (inotify < 0 || stream_watch(&output->streams[0], STDOUT_FILENO, inotify) < 0 ||
	    stream_watch(&output->streams[1], STDERR_FILENO, inotify) < 0) {
		file_close(inotify);
		return error_errno(err, "cannot watch the output with inotify");
	}
	output->inotify = inotify;
	return 0;
}

/* One read is enough: the kernel merges repeated events, and any that are left wake us again. */
static bool take_events(struct output *output)
{
	struct inotify_event event;
	char events[4096];
	ssize_t len = output->inotify < 0 ? 0 : read(output->inotify, events, sizeof events);

	/* Events have no name, since no folder is watched. */
	for (ssize_t at = 0; at < len; at += sizeof event) {
		memcpy(&event, events + at, sizeof event);
		for (size_t i = 0; i < COUNT(output->streams); i++)
			output->streams[i].modified |= output->streams[i].watch == event.wd;
	}
	return output->inotify < 0 || len > 0;
}

static void mark_seen(struct output *output)
{
	for (size_t i = 0; i < COUNT(output->streams); i++)
		stream_mark_seen(&output->streams[i]);
}

bool output_check(struct output *output)
{
	struct descendants *descendants = output->descendants;
	/* The kernel queues the event before it counts the bytes, so read in the other order. */
	int64_t written = descendants_written(descendants), before = output->written;
	bool modified = take_events(output);
	int64_t now = clock_mono();

	output->written = written;
	if (modified)
		output->modified = now;
	if (!output->modified) {
		output->other_writes += written != before;
		return false;
	}
	if (written == before && written >= 0 && descendants_refresh(descendants, output->interval))
		output->written = written = descendants_written(descendants);
	if (written != before || written < 0 ||
	    stream_has_own_write(&output->streams[0], descendants) ||
	    stream_has_own_write(&output->streams[1], descendants)) {
		mark_seen(output);
		output->modified = output->other_writes = 0;
		return true;
	}
	if (!modified && descendants->scanned > output->modified + output->interval)
		output->modified = 0; /* another process wrote */
	return false;
}

void output_release(struct output *output)
{
	char ours[64] = "", its[64] = "", path[32];

	if (readlink("/proc/self/fd/1", ours, sizeof ours - 1) < 0 || ours[0] == '/')
		return; /* only the reader of a pipe or a socket waits for it to close */
	TEXT_FORMAT(path, "/proc/%d/fd/1", output->descendants->command->pid);
	if (readlink(path, its, sizeof its - 1) > 0 && text_equal(ours, its))
		return;
	if (descendants_refresh(output->descendants, 0) &&
	    !descendants_hold(output->descendants, ours))
		dup2(STDIN_FILENO, STDOUT_FILENO); /* standard input is /dev/null */
}

/*
 * The command may have written at the same moment as the watcher. So the event is kept, and the
 * byte counters decide. It is dropped only if the counters are unknown, or also move without
 * output.
 */
void output_discard(struct output *output)
{
	if (take_events(output) && output->written >= 0 && output->other_writes <= 1)
		output->modified = clock_mono();
	mark_seen(output);
}

bool output_is_blocked(void)
{
	struct pollfd streams[] = {{STDOUT_FILENO, POLLOUT, 0}, {STDERR_FILENO, POLLOUT, 0}};

	return poll(streams, 2, 0) >= 0 && !(streams[0].revents && streams[1].revents);
}
