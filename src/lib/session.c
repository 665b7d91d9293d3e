#include "lib/session.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* All epoll descriptors share one inode. Ours is marked by F_SETSIG, which has no effect on it. */
#define EPOLL_MARK SIGURG

int session_fd(const struct session *session, int which)
{
	struct stat status;

	if (fstat(session->fds[which], &status) == 0 && status.st_ino == session->inodes[which] &&
	    (which != SESSION_EPOLL || fcntl(session->fds[which], F_GETSIG) == EPOLL_MARK))
		return session->fds[which];
	errno = EBADF;
	return -1;
}

void session_close(struct session *session)
{
	for (int i = 0; i < SESSION_FDS; i++) {
		if (session_fd(session, i) >= 0)
			close(session->fds[i]);
		session->fds[i] = -1;
	}
}

/* If the program has closed a standard stream, what it prints must not land in the slots. */
static int above_standard_streams(int fd)
{
	int moved =
		fd < 0 || fd > STDERR_FILENO ? fd : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (moved != fd)
		close(fd);
	return moved;
}

int session_keep(struct session *session, int which, int fd)
{
	struct stat status;

	if ((fd = above_standard_streams(fd)) < 0 || fstat(fd, &status) < 0)
		return -1;
	if (which == SESSION_EPOLL)
		fcntl(fd, F_SETSIG, EPOLL_MARK);
	session->inodes[which] = status.st_ino;
	session->fds[which] = fd;
	return 0;
}

int session_accept(struct session *session, const struct call *call)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	int rc = 0;

	session->id = call->reply.session;
	for (int i = 0; i < WIRE_FDS; i++)
		rc |= session_keep(session, i, call->fds[i]);
	/*
	 * The lock is released when this process ends, which the agent can see from any namespace.
	 */
	return rc < 0 ? -1 : fcntl(session->fds[WIRE_FILE], F_SETLK, &lock);
}

int session_hold(struct session *session, struct timespec deadline)
{
	int error;

	if (!session || session->state != SESSION_PENDING)
		return 0;
	if (!(error = call_lock_in_time(&session->moving, deadline)))
		return 1;
	errno = error;
	return -1;
}

void session_release(struct session *session, int held)
{
	if (held > 0)
		pthread_mutex_unlock(&session->moving);
}

int session_allocate(const struct session *session, int which, size_t offset, size_t size)
{
	int fd = session_fd(session, which), rc;

	if (fd < 0)
		return -1;
	/* Not posix_fallocate, whose fallback writes zeros over what other threads store. */
	do
		rc = fallocate(fd, 0, (off_t)offset, (off_t)size);
	while (rc < 0 && errno == EINTR);
	return rc < 0 && errno != EOPNOTSUPP ? -1 : 0;
}

int session_allocate_slot(struct session *session, uint32_t slot)
{
	uint32_t allocated = session->allocated;

	if (slot < allocated)
		return 0;
	if (session->state == SESSION_ATTACHED &&
	    session_allocate(session, WIRE_FILE, (size_t)slot * SLOT_SIZE, SLOT_SIZE) < 0)
		return -1;
	atomic_compare_exchange_strong(&session->allocated, &allocated, slot + 1);
	return 0;
}

int session_request(const struct session *session, enum wire_op op, uint32_t slot,
		    struct timespec deadline)
{
	struct call call = {
		.agent_socket = session->agent_socket,
		.deadline = deadline,
		.request = {.op = op, .slot = slot},
	};

	if (session->state != SESSION_ATTACHED)
		return call_probe(session->agent_socket);
	call.request.session = session->id;
	if (call_agent(&call) == 0 || (call.sent && errno == ETIMEDOUT))
		return 0;
	/* If any other request is lost, the agent's next review of the file makes up for it. */
	return op != WIRE_LISTEN && call_was_slow(errno) ? 0 : -1;
}
