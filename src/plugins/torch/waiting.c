#include "plugins/torch/waiting.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* The file is opened each time, since the job may close descriptors that it does not know. */
static bool main_thread_runs(void)
{
	char path[48], stat[64] = "";
	const char *name_end;
	int fd;

	TEXT_FORMAT(path, "/proc/self/task/%d/stat", getpid());
	fd = open(path, O_RDONLY | O_CLOEXEC);
	(void)!read(fd, stat, sizeof stat - 1);
	file_close(fd);
	name_end = strrchr(stat, ')');
	return name_end && text_starts(name_end, ") R");
}

/* DDP and FSDP compute while their collectives are outstanding, and that is not waiting. */
void waiting_sample(struct waiting *waiting)
{
	struct tracer_traffic traffic = tracer_read_traffic();
	int64_t now = clock_us(CLOCK_MONOTONIC);

	tracer_add_sample(&waiting->window, now - waiting->sampled, traffic.calls,
			  traffic.outstanding && !main_thread_runs());
	waiting->sampled = now;
}
