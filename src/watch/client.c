#include "watch/client.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

#define TIME_TO_LOCK (10 * SECOND)
#define PIPE_SIZE (512 << 10) /* an alert for each of a process's watches, and more */

struct name {
	char text[32];
};

static struct name name_of(uint64_t session, const char *suffix)
{
	struct name name;

	TEXT_FORMAT(name.text, "%016" PRIx64 ".%s", session, suffix);
	return name;
}

/* A pipe that is opened O_RDWR never blocks an open, raises SIGPIPE, or reports a hangup. */
int watch_client_open(int folder, uint64_t session, const char *suffix, int flags)
{
	return openat(folder, name_of(session, suffix).text,
		      flags | O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW, 0600);
}

int watch_client_rename(int folder, uint64_t session, const char *from, const char *to)
{
	return renameat(folder, name_of(session, from).text, folder, name_of(session, to).text);
}

static struct watch_client *allocate(uint64_t session)
{
	struct watch_client *client = calloc(1, sizeof *client);

	if (client) {
		client->session = session;
		client->exit_status = -1;
		client->file = client->pipe = client->pidfd = client->reply_socket = -1;
	}
	return client;
}

void watch_client_destroy(struct watch_client *client)
{
	if (!client)
		return;
	file_close(client->file);
	file_close(client->pipe);
	file_close(client->pidfd);
	file_close(client->reply_socket);
	free(client->watches);
	free(client);
}

void watch_client_unlink(int folder, uint64_t session)
{
	static const char *const suffixes[] = {"json", "new", "slots", "alerts"};
	int saved = errno;

	for (size_t i = 0; i < COUNT(suffixes); i++)
		unlinkat(folder, name_of(session, suffixes[i]).text, 0);
	errno = saved;
}

static int open_pidfd(pid_t pid)
{
	return pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

bool watch_client_has_exited(const struct watch_client *client)
{
	if (client->pidfd < 0)
		return kill(client->pid, 0) < 0 && errno == ESRCH;
	return poll(&(struct pollfd){.fd = client->pidfd, .events = POLLIN}, 1, 0) > 0;
}

bool watch_client_holds_lock(const struct watch_client *client, int64_t now)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

	/* The process takes the lock after it receives the file, and before it starts a watch. */
	if (client->attached && !client->slots && now - client->attached < TIME_TO_LOCK)
		return true;
	return fcntl(client->file, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

void watch_client_invalidate_pid(struct watch_client *client)
{
	file_close(client->pidfd);
	client->pidfd = -1;
	client->pid_state = PID_INVALID;
	client->subject = 0;
	client->ended_unseen = !watch_client_holds_lock(client, clock_mono());
}

/* The pidfd is opened before the pid is verified, so it cannot be that of a later process. */
void watch_client_restore_pid(struct watch_client *client, pid_t pid)
{
	client->pid = pid;
	client->pid_state = PID_UNVERIFIED;
	client->pidfd = open_pidfd(pid);
	if (pid <= 0 || watch_client_has_exited(client))
		watch_client_invalidate_pid(client);
}

void watch_client_identify(struct watch_client *client, const struct proc_answer *answer)
{
	client->started = answer->started;
	client->subject = answer->subject;
	if (!client->job[0] && client->pid)
		TEXT_FORMAT(client->job, "pid-%d", answer->is_peer ? answer->subject : client->pid);
	if (!client->job[0])
		TEXT_FORMAT(client->job, "process-%08" PRIx32, (uint32_t)client->session);
}

static int make_files(struct watch_client *client, int folder)
{
	uint64_t session = client->session;

	if ((client->file = watch_client_open(folder, session, "slots", O_CREAT | O_EXCL)) < 0 ||
	    ftruncate(client->file, SLOT_FILE_SIZE) < 0 ||
	    mkfifoat(folder, name_of(session, "alerts").text, 0600) < 0)
		return -1;
	return client->pipe = watch_client_open(folder, session, "alerts", 0);
}

/* The files are opened again, so that flags which the process sets do not affect the agent. */
int watch_client_share(const struct watch_client *client, int folder, int fds[WIRE_FDS])
{
	if ((fds[WIRE_FILE] = watch_client_open(folder, client->session, "slots", 0)) < 0)
		return -1;
	return fds[WIRE_PIPE] = watch_client_open(folder, client->session, "alerts", 0);
}

struct watch_client *watch_client_create(int folder, uid_t uid, pid_t pid,
					 const struct wire_request *request)
{
	struct watch_client *client;
	uint64_t session;

	if (getrandom(&session, sizeof session, 0) < 0 || !(client = allocate(session)))
		return NULL;
	if (make_files(client, folder) < 0) {
		watch_client_unlink(folder, session);
		watch_client_destroy(client);
		return NULL;
	}
	client->uid = uid;
	client->pid = pid;
	client->subject = request->child ? 0 : pid;
	client->pid_state = pid ? PID_VALID : PID_INVALID;
	client->pidfd = open_pidfd(pid);
	client->rank = request->rank >= 0 && request->rank <= INT32_MAX ? request->rank : -1;
	memcpy(client->job, request->job, RIPSTOP_JOB_MAX);
	text_clean(client->job);
	return client;
}

struct watch_client *watch_client_reopen(int folder, uint64_t session)
{
	struct watch_client *client = allocate(session);

	if (client && (client->file = watch_client_open(folder, session, "slots", 0)) >= 0 &&
	    (client->pipe = watch_client_open(folder, session, "alerts", 0)) >= 0)
		return client;
	watch_client_destroy(client);
	return NULL;
}

struct watch *watch_client_place(struct watch_client *client, size_t slot)
{
	while (client->slots <= slot)
		if (!ARRAY_PUSH(client->watches, client->slots))
			return NULL;
	return &client->watches[slot];
}

void watch_client_read(const struct watch_client *client, size_t first, size_t count,
		       struct slot *slots)
{
	size_t size = count * SLOT_SIZE;
	ssize_t len = pread(client->file, slots, size, (off_t)(first * SLOT_SIZE));
	struct stat status;

	len = MAX(len, 0);
	memset((char *)slots + len, 0, size - (size_t)len);
	/* The process can resize the file. Undo that, so that it cannot fill the file system. */
	if (fstat(client->file, &status) == 0 && status.st_size != (off_t)SLOT_FILE_SIZE)
		(void)!ftruncate(client->file, SLOT_FILE_SIZE);
}

/* Returns how many bytes one write can put into the pipe without being cut short. */
static size_t room_for_alerts(const struct watch_client *client, uid_t sender)
{
	int waiting = 0, size = fcntl(client->pipe, F_GETPIPE_SZ);

	ioctl(client->pipe, FIONREAD, &waiting);
	if (waiting >= size / 2 && sender != client->uid)
		return 0;
	if (waiting >= size / 2 && size < PIPE_SIZE)
		fcntl(client->pipe, F_SETPIPE_SZ, PIPE_SIZE);
	return (size_t)MAX(waiting ? 0 : size / 2, PIPE_BUF);
}

/* Uses few writes, since each wakes the reader, which may then take the agent's CPU. */
void watch_client_alert(const struct watch_client *client, const struct ripstop_alert *alerts,
			size_t count)
{
	for (size_t part; count; alerts += part, count -= part) {
		part = room_for_alerts(client, alerts->uid) / sizeof *alerts;
		part = MIN(part, count);
		if (!part || write(client->pipe, alerts, part * sizeof *alerts) < 0)
			return;
	}
}
