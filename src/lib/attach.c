#include "lib/attach.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/deferred_register.h"
#include "lib/identity.h"

/* The library's calls take no context, so this state is global. */
static struct {
	pthread_once_t once;
	pthread_mutex_t attaching;
	struct session *_Atomic current;
	struct session *newest; /* its `replaced` links lead to all earlier sessions */
	pid_t child;
	const char *agent_socket;
	const char *job; /* or NULL, and then `rank` is not set either */
	int64_t rank;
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

void session_name(const char *job, int64_t rank)
{
	process.job = job;
	process.rank = rank;
}

/* Maps zeroed memory over the file, so that every watch in it reads as stopped. */
static void detach(struct session *session)
{
	(void)mmap(session->slots, SLOT_FILE_SIZE, PROT_READ | PROT_WRITE,
		   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	session_close(session);
}

/* A forked data loader must not hide its parent's hang by beating, or stop its watches at exit. */
static void after_fork_in_child(void)
{
	int saved = errno;

	for (struct session *session = process.newest; session; session = session->replaced)
		detach(session);
	process.current = NULL;
	process.child = 0;
	pthread_mutex_init(&process.attaching, NULL);
	errno = saved;
}

static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork_in_child);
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
		.request = {.op = WIRE_ATTACH, .child = process.child},
		.fds = {-1, -1, -1, -1},
	};
	session->request.rank = process.job ? process.rank : identity_rank();
	snprintf(session->request.job, sizeof session->request.job, "%s",
		 process.job ? process.job : identity_job());
	snprintf(session->agent_socket, sizeof session->agent_socket, "%s", agent_socket());
	return session;
}

/* These two return 0 or an errno. */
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
		session_close(session);
		free(session);
		return error;
	}
	session->replaced = process.newest;
	process.newest = session;
	process.current = session;
	return 0;
}

struct session *session_get(const struct session *stale, struct timespec deadline)
{
	struct session *session = process.current;
	int error, cancel_state;

	if (session && session != stale && session->state != SESSION_REFUSED)
		return session;
	pthread_once(&process.once, prepare_for_forks);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	error = call_lock_in_time(&process.attaching, deadline);
	if (!error) {
		if (process.current == session)
			error = attach(deadline);
		pthread_mutex_unlock(&process.attaching);
	}
	pthread_setcancelstate(cancel_state, NULL);
	errno = error;
	return error ? NULL : process.current;
}
