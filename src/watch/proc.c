#include "watch/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
	STATE = 3,
	PARENT = 4,
	FLAGS = 9,
	THREADS = 20,
	STARTED = 22,
	IGNORED = 33,
	WAITS = 35,
	EXIT_CODE = 52
};
#define PF_EXITING 0x4 /* from the kernel's include/linux/sched.h */

/* One read, without allocation. The text is empty on failure. */
PRINTF_LIKE(3, 4) static char *read_text(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t len = 0;
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof path, format, args);
	va_end(args);
	if ((fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) >= 0) {
		len = pread(fd, text, size - 1, 0);
		close(fd);
	}
	text[len > 0 ? len : 0] = '\0';
	return text;
}

int proc_stat(const char *root, pid_t pid, struct proc_stat *stat)
{
	char text[1024], *rest, *word;
	int field = STATE;

	/* The second field is the program's name, which may hold anything. */
	if (!(rest = strrchr(read_text(text, sizeof text, "%s/proc/%d/stat", root, pid), ')')))
		return -1;
	for (rest++; field <= EXIT_CODE && (word = strtok_r(NULL, " ", &rest)); field++) {
		if (field == STATE)
			stat->state = word[0];
		else if (field == PARENT)
			stat->parent = (pid_t)strtol(word, NULL, 10);
		else if (field == FLAGS)
			stat->exiting = strtoul(word, NULL, 10) & PF_EXITING;
		else if (field == IGNORED)
			stat->ignores_children = strtoul(word, NULL, 10) >> (SIGCHLD - 1) & 1;
		else if (field == WAITS) /* 1 for a zombie, unless it is hidden as the status is */
			stat->exit_status_is_shown = word[0] != '0';
		else if (field == EXIT_CODE)
			stat->exit_status = (int)strtol(word, NULL, 10);
		else if (field == THREADS)
			stat->threads = strtoll(word, NULL, 10);
		else if (field == STARTED)
			stat->started = strtoll(word, NULL, 10);
	}
	return field > STARTED ? 0 : -1;
}

/* A line of /proc/PID/cgroup is "ID:CONTROLLERS:PATH"; version 2 lists no controllers. */
static bool is_frozen_by(const char *root, const char *line)
{
	const char *v1 = strstr(line, ":freezer:");
	char text[128];

	if (v1)
		return text_starts(read_text(text, sizeof text,
					     "%s/sys/fs/cgroup/freezer%s/freezer.state", root,
					     v1 + strlen(":freezer:")),
				   "FROZEN");
	if (!text_starts(line, "0::"))
		return false;
	line += strlen("0::");
	if (!read_text(text, sizeof text, "%s/sys/fs/cgroup%s/cgroup.events", root, line)[0])
		read_text(text, sizeof text, "%s/sys/fs/cgroup/unified%s/cgroup.events", root,
			  line);
	return strstr(text, "frozen 1");
}

static bool is_frozen(const char *root, pid_t pid, const struct activity *activity)
{
	const char *wchan = activity->wchan;
	char text[8192], *rest = text, *line;

	/*
	 * The wait channel also works for an agent in a container, which sees only its own cgroup.
	 */
	if (text_equal(wchan, "do_freezer_trap") || text_equal(wchan, "__refrigerator"))
		return true;
	/* A frozen task is in state D under cgroup v1, and waits in the signal code under v2. */
	if (activity->state[0] == 'S' && wchan[0] && !strstr(wchan, "signal") &&
	    !strstr(wchan, "freez"))
		return false;
	read_text(text, sizeof text, "%s/proc/%d/cgroup", root, pid);
	while ((line = strtok_r(NULL, "\n", &rest)))
		if (is_frozen_by(root, line))
			return true;
	return false;
}

struct activity proc_activity(const char *root, pid_t pid)
{
	struct activity activity = {0};
	struct proc_stat stat = {0};

	if (proc_stat(root, pid, &stat) < 0)
		return activity;
	activity.state[0] = stat.state;
	activity.exit_status = stat.exiting ? stat.exit_status : 0;
	activity.has_exit_status = stat.exiting && (stat.exit_status || stat.exit_status_is_shown);
	if (stat.state == 'R')
		return activity;
	read_text(activity.wchan, sizeof activity.wchan, "%s/proc/%d/wchan", root, pid);
	if (text_equal(activity.wchan, "0")) /* it is not waiting, or we may not see where */
		activity.wchan[0] = '\0';
	if (stat.state == 'T')
		activity.suspended = "stopped by a signal";
	else if (stat.state == 't')
		activity.suspended = "stopped by a debugger";
	else if (is_frozen(root, pid, &activity))
		activity.suspended = "its cgroup is frozen";
	return activity;
}

pid_t proc_child(const char *root, pid_t parent, pid_t claimed)
{
	struct proc_stat stat = {0};
	char text[32];

	if (proc_stat(root, claimed, &stat) == 0 && stat.parent == parent)
		return claimed;
	/* `claimed` is a pid in another namespace. */
	read_text(text, sizeof text, "%s/proc/%d/task/%d/children", root, parent, parent);
	return (pid_t)strtol(text, NULL, 10);
}

int64_t proc_written(const char *root, pid_t pid)
{
	char text[256];
	const char *line =
		strstr(read_text(text, sizeof text, "%s/proc/%d/io", root, pid), "wchar:");

	return line ? strtoll(line + strlen("wchar:"), NULL, 10) : -1;
}

pid_t proc_next(DIR *proc)
{
	const struct dirent *entry;
	pid_t pid = 0;

	while (pid <= 0 && (entry = readdir(proc)))
		pid = (pid_t)strtol(entry->d_name, NULL, 10);
	return pid;
}

struct identity {
	long uid;	 /* the real one, or -1 if the process cannot be read */
	pid_t inner_pid; /* in its own pid namespace */
	int depth;	 /* of that namespace below ours */
};

static struct identity identity_of(const char *root, pid_t pid)
{
	struct identity identity = {.uid = -1, .inner_pid = pid};
	char text[16384], *uid, *pids;

	read_text(text, sizeof text, "%s/proc/%d/status", root, pid);
	if ((uid = strstr(text, "\nUid:")))
		identity.uid = strtol(uid + strlen("\nUid:"), NULL, 10);
	if (!(pids = strstr(text, "\nNSpid:")))
		return identity;
	for (pids += strlen("\nNSpid:"), identity.depth = -1; *pids == '\t'; identity.depth++)
		identity.inner_pid = (pid_t)strtol(pids + 1, &pids, 10);
	return identity;
}

static ino_t namespace_of(const char *root, pid_t pid)
{
	char path[PATH_MAX];
	struct stat status;

	TEXT_FORMAT(path, "%s/proc/%d/ns/pid", root, pid);
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

/*
 * Reads status first, which takes no exec lock, so that an unrelated process cannot hang the scan.
 */
static pid_t translate(const char *root, ino_t namespace, pid_t inner_pid)
{
	char path[PATH_MAX];
	DIR *proc;
	pid_t pid;

	TEXT_FORMAT(path, "%s/proc", root);
	if (!namespace || !(proc = opendir(path)))
		return 0;
	do
		pid = proc_next(proc);
	while (pid && (identity_of(root, pid).inner_pid != inner_pid ||
		       namespace_of(root, pid) != namespace));
	closedir(proc);
	return pid;
}

pid_t proc_peer(const char *root, pid_t sender, pid_t claimed)
{
	struct identity from = identity_of(root, sender);
	pid_t pid = from.depth ? translate(root, namespace_of(root, sender), claimed) : claimed;

	return from.uid >= 0 && identity_of(root, pid).uid == from.uid ? pid : 0;
}
