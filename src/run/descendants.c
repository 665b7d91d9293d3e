#include "run/descendants.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define PID_BITS 22

static rlim_t mark_of(const struct command *command)
{
	return (rlim_t)(UINT64_C(1) << 62 | (uint64_t)command->started << PID_BITS |
			(uint64_t)command->pid);
}

void descendants_mark(const struct command *command)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
		setrlimit(RLIMIT_LOCKS, &(struct rlimit){mark_of(command), limit.rlim_max});
}

static bool has_mark(const struct command *command, pid_t pid)
{
	struct rlimit limit;

	return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_cur == mark_of(command);
}

static int compare_pids(const void *a, const void *b)
{
	return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static const struct process *find(const struct descendants *set, pid_t pid)
{
	const struct process key = {.pid = pid};

	return set->count ? bsearch(&key, set->items, set->count, sizeof key, compare_pids) : NULL;
}

static bool is_command(const struct command *command, const struct process *process)
{
	return process->pid == command->pid && process->stat.started == command->started;
}

/* Start times count in ticks of 10 ms. Within one, pids give the order, unless they wrap around. */
static bool is_older(const struct descendants *set, const struct process *process,
		     const struct proc_stat *self)
{
	if (process->stat.started != self->started)
		return process->stat.started < self->started;
	return process->pid < getpid() && !has_mark(set->command, process->pid);
}

/*
 * Lists the command, and every process that is not older than the watcher. An older child of the
 * command was started by the caller, such as the tee of a script that ends in `exec ripstop run`.
 */
static int list_candidates(const struct descendants *before, DIR *proc, struct descendants *all)
{
	struct process process = {0}, *slot;
	struct proc_stat self = {0};

	if (proc_stat("", getpid(), &self) < 0)
		return -1;
	while ((process.pid = proc_next(proc))) {
		const struct process *known = find(before, process.pid);

		if (process.pid == getpid() || proc_stat("", process.pid, &process.stat) < 0)
			continue;
		process.belongs = is_command(all->command, &process) ||
				  (known && known->stat.started == process.stat.started);
		if (!process.belongs && is_older(all, &process, &self))
			continue;
		process.belongs = process.belongs || has_mark(all->command, process.pid);
		if (!(slot = ARRAY_PUSH(all->items, all->count)))
			return -1;
		*slot = process;
	}
	return 0;
}

/* It repeats, because a child has a lower pid than its parent once pids have wrapped around. */
static void add_children(struct descendants *all)
{
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < all->count; i++) {
			struct process *process = &all->items[i];
			const struct process *parent = find(all, process->stat.parent);

			if (!process->belongs && parent && parent->belongs)
				grew = process->belongs = true;
		}
	}
}

void descendants_scan(struct descendants *set)
{
	struct descendants all = {.command = set->command};
	DIR *proc = set->command->in_proc ? opendir("/proc") : NULL;
	clock_t start = clock();

	set->scanned = clock_mono();
	if (!proc)
		return;
	if (list_candidates(set, proc, &all) < 0) {
		free(all.items);
	} else {
		add_children(&all);
		free(set->items);
		set->items = all.items;
		set->count = 0;
		for (size_t i = 0; i < all.count; i++)
			if (all.items[i].belongs)
				set->items[set->count++] = all.items[i];
	}
	closedir(proc);
	set->cost = clock() - start;
}

bool descendants_refresh(struct descendants *set, int64_t age)
{
	bool due = clock_mono() - set->scanned >= MAX(age, 50 * set->cost / 1000);

	if (due)
		descendants_scan(set);
	return due;
}

/* Compares the text of each link, since following a link could hang on a dead mount. */
static bool may_hold(pid_t pid, const char *target)
{
	const struct dirent *entry;
	bool found = false;
	char path[32];
	DIR *fds;

	TEXT_FORMAT(path, "/proc/%d/fd", pid);
	if (!(fds = opendir(path)))
		return true;
	while (!found && (entry = readdir(fds))) {
		char link[64] = "";

		found = readlinkat(dirfd(fds), entry->d_name, link, sizeof link - 1) < 0
				? errno == EACCES
				: text_equal(link, target);
	}
	closedir(fds);
	return found;
}

bool descendants_hold(const struct descendants *set, const char *target)
{
	bool held = !set->count;

	for (size_t i = 0; !held && i < set->count; i++)
		held = may_hold(set->items[i].pid, target);
	return held;
}

/* Returns false if the process has ended, or if its pid has been reused. */
static bool is_alive(const struct process *process, struct proc_stat *stat)
{
	return proc_stat("", process->pid, stat) == 0 && stat->started == process->stat.started &&
	       (stat->state != 'Z' || stat->threads > 1);
}

int64_t descendants_written(const struct descendants *set)
{
	int64_t sum = 0;

	for (size_t i = 0; i < set->count; i++) {
		int64_t written = proc_written("", set->items[i].pid);
		struct proc_stat stat = {0};

		/* Only a wait adds a child's count to its parent's, so those counts are lost. */
		if (set->items[i].stat.ignores_children)
			return -1;
		/*
		 * If only the main thread has exited, the others may write without our seeing it.
		 */
		if (written < 0 && is_alive(&set->items[i], &stat) &&
		    (!stat.exiting || stat.threads > 1))
			return -1;
		/* Only root can read a zombie's count, so a new zombie counts as a write. */
		sum += written < 0 ? stat.exiting : written;
	}
	return set->count ? sum : -1;
}

static bool is_stopped(const struct proc_stat *stat)
{
	return stat->state == 'T' || stat->state == 't';
}

pid_t descendants_stopped(const struct descendants *set)
{
	struct proc_stat stat = {0};

	for (size_t i = 0; i < set->count; i++)
		if (is_stopped(&set->items[i].stat) && is_alive(&set->items[i], &stat) &&
		    is_stopped(&stat))
			return set->items[i].pid;
	return 0;
}

size_t descendants_signal(const struct descendants *set, int signal)
{
	const struct command *command = set->command;
	/* The command is first: a shell that saw its child end would exit, perhaps with 0. */
	size_t count = !command->ended && kill(command->pid, signal) == 0;
	struct proc_stat stat = {0};

	for (size_t i = 0; i < set->count; i++)
		if (!is_command(command, &set->items[i]) && is_alive(&set->items[i], &stat))
			count += kill(set->items[i].pid, signal) == 0;
	return count;
}
