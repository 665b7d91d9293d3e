#include "lib/session.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/identity.h"
#include "lib/deferred_register.h"

/* For a lock whose holder has about the same deadline, and must be given time to meet it. */
#define LOCK_GRACE_MS 20
/* All epoll descriptors share one inode, so ours is known by a signal that it never sends. */
#define BELL_MARK SIGURG

/* The library's calls name no context, so the process is their context. */
static struct {
	pthread_once_t once;
	pthread_mutex_t attaching;
	struct session *_Atomic current;
	struct session *newest; /* leads to all that there ever were */
	pid_t child;
	const char *agent_socket;
} process = {.once = PTHREAD_ONCE_INIT, .attaching = PTHREAD_MUTEX_INITIALIZER};

struct session *session_current(void)
{
	return process.current;
}

void session_wrap(pid_t child, const char *agent_socket)
{
	process.child = child;
	process.agent_socket = agent_socket;
}

int session_fd(const struct session *session, int which)
{
	struct stat status;

	if (fstat(session->fds[which], &status) == 0 && status.st_ino == session->inodes[which] &&
	    (which != SESSION_BELL || fcntl(session->fds[which], F_GETSIG) == BELL_MARK))
		return session->fds[which];
	errno = EBADF;
	return -1;
}

static void close_descriptors(struct session *session)
{
	for (int i = 0; i < SESSION_FDS; i++) {
		if (session_fd(session, i) >= 0)
			close(session->fds[i]);
		session->fds[i] = -1;
	}
}

/* Blank memory takes the file's place, which makes every watch in it a stopped one. */
static void disown(struct session *session)
{
	(void)mmap(session->slots, SLOT_FILE_SIZE, PROT_READ | PROT_WRITE,
		   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	close_descriptors(session);
}

/* A data loader must neither hide its parent's hang with beats, nor stop its watches at exit. */
static void after_fork_in_child(void)
{
	int saved = errno;

	for (struct session *session = process.newest; session; session = session->replaced)
		disown(session);
	process.current = NULL;
	process.child = 0;
	pthread_mutex_init(&process.attaching, NULL);
	errno = saved;
}

static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork_in_child);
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
	if (which == SESSION_BELL)
		fcntl(fd, F_SETSIG, BELL_MARK);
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
	/* The lock ends with this process and no other: a sign of life across pid namespaces. */
	return rc < 0 ? -1 : fcntl(session->fds[WIRE_FILE], F_SETLK, &lock);
}

static const char *agent_socket(void)
{
	const char *path = process.agent_socket ? process.agent_socket : getenv("RIPSTOP_SOCKET");

	return path && path[0] ? path : WIRE_DEFAULT_SOCKET;
}

static struct session *allocate(void)
{
	struct session *session = malloc(sizeof *session);

	if (!session)
		return NULL;
	*session = (struct session){
		.moving = PTHREAD_MUTEX_INITIALIZER,
		.request = {.op = WIRE_ATTACH, .child = process.child, .rank = identity_rank()},
		.fds = {-1, -1, -1},
	};
	snprintf(session->request.job, sizeof session->request.job, "%s", identity_job());
	snprintf(session->agent_socket, sizeof session->agent_socket, "%s", agent_socket());
	return session;
}

/* These two return an errno. */
static int open_session(struct session *session, struct timespec deadline)
{
	struct call call = {
		.agent_socket = session->agent_socket,
		.deadline = deadline,
		.request = session->request,
	};

	if (call_agent(&call) < 0)
		return call_was_slow(errno) ? deferred_register_begin(session) : errno;
	if (session_accept(session, &call) < 0)
		return errno;
	session->slots = mmap(NULL, SLOT_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			      session->fds[WIRE_FILE], 0);
	return session->slots == MAP_FAILED ? errno : 0;
}

static int attach(struct timespec deadline)
{
	struct session *session = allocate();
	int error;

	if (!session)
		return ENOMEM;
	if ((error = open_session(session, deadline))) {
		close_descriptors(session);
		free(session);
		return error;
	}
	session->replaced = process.newest;
	process.newest = session;
	process.current = session;
	return 0;
}

static int lock_in_time(pthread_mutex_t *mutex, struct timespec deadline)
{
	deadline = call_postpone(deadline, LOCK_GRACE_MS);
#if __GLIBC_PREREQ(2, 30)
	return pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &deadline);
#else
	/* An older glibc waits only by the wall clock. */
	struct timespec now, wall;

	clock_gettime(CLOCK_MONOTONIC, &now);
	clock_gettime(CLOCK_REALTIME, &wall);
	long left =
		(deadline.tv_sec - now.tv_sec) * 1000 + (deadline.tv_nsec - now.tv_nsec) / 1000000;

	wall = call_postpone(wall, left > 0 ? (int)left : 0);
	return pthread_mutex_timedlock(mutex, &wall);
#endif
}

struct session *session_get(const struct session *stale, struct timespec deadline)
{
	struct session *session = process.current;
	int error, cancel_state;

	if (session && session != stale && session->state != SESSION_REFUSED)
		return session;
	pthread_once(&process.once, prepare_for_forks);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	error = lock_in_time(&process.attaching, deadline);
	if (!error) {
		if (process.current == session)
			error = attach(deadline);
		pthread_mutex_unlock(&process.attaching);
	}
	pthread_setcancelstate(cancel_state, NULL);
	errno = error;
	return error ? NULL : process.current;
}

int session_hold(struct session *session, struct timespec deadline)
{
	int error;

	if (!session || session->state != SESSION_AWAITED)
		return 0;
	if (!(error = lock_in_time(&session->moving, deadline)))
		return 1;
	errno = error;
	return -1;
}

void session_release(struct session *session, int held)
{
	if (held > 0)
		pthread_mutex_unlock(&session->moving);
}

static int allocate_in_file(const struct session *session, uint32_t slot)
{
	int fd = session_fd(session, WIRE_FILE), rc;

	if (fd < 0)
		return -1;
	/* Not posix_fallocate, whose fallback writes zeros over what other threads store. */
	do
		rc = fallocate(fd, 0, (off_t)slot * SLOT_SIZE, SLOT_SIZE);
	while (rc < 0 && errno == EINTR);
	return rc < 0 && errno != EOPNOTSUPP ? -1 : 0;
}

int session_back(struct session *session, uint32_t slot)
{
	uint32_t backed = session->backed;

	if (slot < backed)
		return 0;
	if (session->state == SESSION_ATTACHED && allocate_in_file(session, slot) < 0)
		return -1;
	atomic_compare_exchange_strong(&session->backed, &backed, slot + 1);
	return 0;
}

int session_tell(const struct session *session, enum wire_op op, uint32_t slot,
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
	/* The agent's next look at the file makes up for any other request. */
	return op != WIRE_LISTEN && call_was_slow(errno) ? 0 : -1;
}
