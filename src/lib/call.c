#include "lib/call.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define BILLION 1000000000L
/* The holder of a lock has about the same deadline, and needs a little time after it. */
#define LOCK_GRACE_MS 20

struct timespec call_postpone(struct timespec deadline, int ms)
{
	deadline.tv_nsec += ms % 1000 * (BILLION / 1000);
	deadline.tv_sec += ms / 1000 + deadline.tv_nsec / BILLION;
	deadline.tv_nsec %= BILLION;
	return deadline;
}

struct timespec call_deadline_in(int ms)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return call_postpone(now, ms);
}

struct timespec call_deadline(void)
{
	return call_deadline_in(CALL_LIMIT_MS);
}

int call_lock_in_time(pthread_mutex_t *mutex, struct timespec deadline)
{
	deadline = call_postpone(deadline, LOCK_GRACE_MS);
#if __GLIBC_PREREQ(2, 30)
	return pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &deadline);
#else
	/* Older versions of glibc can wait only by the wall clock. */
	struct timespec now, wall;

	clock_gettime(CLOCK_MONOTONIC, &now);
	clock_gettime(CLOCK_REALTIME, &wall);
	long left =
		(deadline.tv_sec - now.tv_sec) * 1000 + (deadline.tv_nsec - now.tv_nsec) / 1000000;

	wall = call_postpone(wall, left > 0 ? (int)left : 0);
	return pthread_mutex_timedlock(mutex, &wall);
#endif
}

static int ms_left(const struct call *call)
{
	struct timespec now;
	int64_t left;

	clock_gettime(CLOCK_MONOTONIC, &now);
	left = (int64_t)(call->deadline.tv_sec - now.tv_sec) * 1000 +
	       (call->deadline.tv_nsec - now.tv_nsec) / (BILLION / 1000);
	return left > 0 ? (int)left : 0;
}

static int fail(int error)
{
	errno = error;
	return -1;
}

static void close_quietly(int fd)
{
	int saved = errno;

	if (fd >= 0)
		close(fd);
	errno = saved;
}

static int connect_once(int fd, const char *agent_socket)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char path[PATH_MAX];
	int folder = -1, rc;

	if (wire_path(agent_socket, WIRE_FOLDER "/" WIRE_SOCKET, address.sun_path,
		      sizeof address.sun_path) < 0) {
		if (wire_path(agent_socket, WIRE_FOLDER, path, sizeof path) < 0 ||
		    (folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
			return -1;
		address = wire_address_at(folder);
	}
	rc = connect(fd, (struct sockaddr *)&address, sizeof address);
	close_quietly(folder);
	return rc;
}

static int open_connection(const char *agent_socket)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect_once(fd, agent_socket) == 0)
		return fd;
	close_quietly(fd);
	return -1;
}

/* poll cannot wait for room in a full backlog, so this retries. */
static int connect_in_time(const struct call *call)
{
	int fd;

	for (int pause = 1; (fd = open_connection(call->agent_socket)) < 0 && errno == EAGAIN;
	     pause = MIN(pause + 1, CALL_LIMIT_MS)) {
		int left = ms_left(call);

		if (!left)
			return fail(ETIMEDOUT);
		poll(NULL, 0, MIN(pause, left));
	}
	return fd;
}

static ino_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static int check_reply(const struct call *call, ssize_t len)
{
	if (len <= 0)
		return len < 0 ? -1 : fail(ECONNRESET);
	if (len != sizeof call->reply || call->reply.magic != WIRE_MAGIC)
		return fail(EPROTO);
	if (call->reply.error)
		return fail(call->reply.error);
	/* The kernel drops the descriptors for which the process has no room. */
	return call->request.op == WIRE_ATTACH && call->fds[WIRE_PIPE] < 0 ? fail(EMFILE) : 0;
}

static int await_reply(int fd, const struct call *call)
{
	struct pollfd readable = {.fd = fd, .events = POLLIN};

	while (poll(&readable, 1, ms_left(call)) <= 0)
		if (!ms_left(call))
			return fail(ETIMEDOUT);
	return 0;
}

static int take_reply(int fd, struct call *call)
{
	ssize_t len = wire_receive(fd, &call->reply, sizeof call->reply, call->fds);

	if (check_reply(call, len) == 0)
		return 0;
	close_quietly(call->fds[WIRE_FILE]);
	close_quietly(call->fds[WIRE_PIPE]);
	return -1;
}

int call_agent(struct call *call)
{
	int fd = connect_in_time(call), rc;
	ino_t inode;

	call->sent = false;
	if (fd < 0)
		return -1;
	inode = inode_of(fd);
	call->request.magic = WIRE_MAGIC;
	call->sent = wire_send(fd, &call->request, sizeof call->request, NULL) == 0;
	rc = call->sent ? await_reply(fd, call) : -1;
	/* During a long wait, the program may have closed the descriptor and reused its number. */
	if (inode_of(fd) != inode)
		return fail(ECONNRESET);
	if (rc == 0)
		rc = take_reply(fd, call);
	close_quietly(fd);
	return rc;
}

bool call_was_slow(int error)
{
	return error == ETIMEDOUT || error == EBUSY || error == ECONNRESET || error == EPIPE;
}

int call_probe(const char *agent_socket)
{
	int fd = open_connection(agent_socket);

	close_quietly(fd);
	return fd >= 0 || errno == EAGAIN ? 0 : -1;
}
