/*
 * A rank that is stopped or killed cannot be asked for its stacks, so they are sampled all the
 * time. Those of its children, such as a data loader's workers, are added only during a silence.
 * So are those of a sibling that is stopped, where Linux lets siblings read each other.
 */
#include "plugins/torch/stacks.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "tracer/tracer.h"

#define RANK_FRAMES 64
#define CHILD_FRAMES 20
#define MOST_CHILDREN 64
#define LONG_SILENCE (10 * SECOND)
/* Sampling a rank that makes progress takes at most a thousandth of a core. */
#define CPU_SHARE 1000

struct family {
	pid_t pids[1 + MOST_CHILDREN];
	size_t count;
};

static void add_listed(struct family *family, const char *list)
{
	char *end;

	for (long pid; family->count <= MOST_CHILDREN && (pid = strtol(list, &end, 10)) > 0;
	     list = end)
		family->pids[family->count++] = (pid_t)pid;
}

static void add_children(struct family *family, pid_t parent)
{
	struct buf list = {0};
	char path[320];
	DIR *threads;

	TEXT_FORMAT(path, "/proc/%d/task", parent);
	if (!(threads = opendir(path)))
		return;
	for (const struct dirent *thread; (thread = readdir(threads)); buf_reset(&list)) {
		TEXT_FORMAT(path, "/proc/%d/task/%s/children", parent, thread->d_name);
		if (thread->d_name[0] != '.' && file_read(path, 1 << 16, &list, NULL) == 0)
			add_listed(family, buf_text(&list));
	}
	buf_free(&list);
	closedir(threads);
}

/* Grandchildren count too, since a fork server starts its workers. */
static void write_descendants(const struct python *self, struct buf *out)
{
	struct family family = {.pids = {self->pid}, .count = 1};
	struct python child;

	for (size_t i = 0; i < family.count && out->len < SEGMENT_STACKS_SIZE * 3 / 4; i++) {
		add_children(&family, family.pids[i]);
		if (i && python_of_other(self, family.pids[i], &child))
			python_write_stacks(&child, "child", CHILD_FRAMES, out);
	}
}

static bool is_stopped(pid_t pid)
{
	struct buf status = {0};
	char path[32];
	bool stopped;

	TEXT_FORMAT(path, "/proc/%d/status", pid);
	stopped = file_read(path, 1 << 16, &status, NULL) == 0 &&
		  strcasestr(buf_text(&status), "\nState:\tT");
	buf_free(&status);
	return stopped;
}

static void write_stopped_siblings(const struct python *self, struct buf *out)
{
	struct family siblings = {0};
	struct python sibling;

	add_children(&siblings, getppid());
	for (size_t i = 0; i < siblings.count; i++)
		if (is_stopped(siblings.pids[i]) &&
		    python_of_other(self, siblings.pids[i], &sibling))
			python_write_stacks(&sibling, "stopped", CHILD_FRAMES, out);
}

static void take_sample(struct stacks *stacks, bool with_children)
{
	int64_t start = clock_us(CLOCK_THREAD_CPUTIME_ID);
	struct buf text = {0};

	python_write_stacks(&stacks->python, "rank", RANK_FRAMES, &text);
	stacks->cost = clock_us(CLOCK_THREAD_CPUTIME_ID) - start;
	if (with_children) {
		write_descendants(&stacks->python, &text);
		write_stopped_siblings(&stacks->python, &text);
	}
	if (text.len && !text.failed)
		tracer_set_stacks(text.data);
	buf_free(&text);
	stacks->has_children = with_children;
	stacks->taken = clock_mono();
}

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){0};
	python_of_self(&stacks->python);
}

void stacks_update(struct stacks *stacks)
{
	int64_t period = tracer_period_ms(), age = clock_mono() - stacks->taken;
	bool is_silent = tracer_silence_ms() >= MIN(period / 2, LONG_SILENCE);
	int64_t interval =
		is_silent ? MIN(period / 4, SECOND) : MAX(SECOND, stacks->cost * CPU_SHARE / 1000);

	if (stacks->python.layout && period &&
	    (age >= interval || (is_silent && !stacks->has_children)))
		take_sample(stacks, is_silent);
}
