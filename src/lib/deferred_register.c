#include "lib/deferred_register.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define ANSWER_TIMEOUT_MS 600000 /* for one answer; then it asks again */
#define LONGEST_PAUSE_MS 500

/* Retries while no agent listens, so that pending watches survive a restart of the agent. */
static int call_until_answered(struct call *call)
{
	for (int pause = 10;; pause = MIN(2 * pause, LONGEST_PAUSE_MS)) {
		call->deadline = call_deadline_in(ANSWER_TIMEOUT_MS);
		if (call_agent(call) == 0)
			return 0;
		if (!call_was_slow(errno) && errno != ENOENT && errno != ECONNREFUSED)
			return -1;
		poll(NULL, 0, pause);
	}
}

static void request(const struct session *session, enum wire_op op)
{
	call_until_answered(&(struct call){
		.agent_socket = session->agent_socket,
		.request = {.op = op, .session = session->id},
	});
}

/* Copies what was stored in `old` after the first copy, unless the file has a later value. */
static void catch_up(struct slot *file, struct slot *copied, const struct slot *old)
{
	uint32_t generation = copied->generation, allow = copied->allow_ms;
	uint64_t step = copied->step;
	int64_t beat = copied->beat_ns;

	atomic_compare_exchange_strong(&file->step, &step, old->step);
	if (atomic_compare_exchange_strong(&file->beat_ns, &beat, old->beat_ns))
		atomic_compare_exchange_strong(&file->allow_ms, &allow, old->allow_ms);
	atomic_compare_exchange_strong(&file->generation, &generation, old->generation);
}

/* Beats take no lock and continue during the move. `old` is a second mapping that catches them. */
static int move_slots(struct session *session, const struct slot *old, struct slot *copied)
{
	ssize_t size = (ssize_t)session->allocated * SLOT_SIZE;
	int fd = session->fds[WIRE_FILE];

	if (pwrite(fd, old, (size_t)size, 0) != size ||
	    pread(fd, copied, (size_t)size, 0) != size ||
	    mmap(session->slots, SLOT_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
		 0) == MAP_FAILED) {
		(void)!ftruncate(fd, 0); /* otherwise the agent would watch a dead copy */
		return -1;
	}
	for (uint32_t i = 0; i < session->allocated; i++)
		catch_up(&session->slots[i], &copied[i], &old[i]);
	return 0;
}

static int move_into_file(struct session *session)
{
	struct slot *old = mremap(session->slots, 0, SLOT_FILE_SIZE, MREMAP_MAYMOVE);
	struct slot *copied = malloc(SLOT_FILE_SIZE);
	int rc = -1;

	pthread_mutex_lock(&session->moving);
	if (old != MAP_FAILED && copied && (rc = move_slots(session, old, copied)) == 0)
		session->state = SESSION_ATTACHED;
	pthread_mutex_unlock(&session->moving);
	if (old != MAP_FAILED)
		munmap(old, SLOT_FILE_SIZE);
	free(copied);
	return rc;
}

static int register_session(struct session *session)
{
	struct call call = {.agent_socket = session->agent_socket, .request = session->request};
	bool listening;

	if (call_until_answered(&call) < 0 || session_accept(session, &call) < 0)
		return -1;
	/* Ask for alerts first, since a watch may be overdue already. */
	if ((listening = session->listening))
		request(session, WIRE_LISTEN);
	if (move_into_file(session) < 0)
		return -1;
	epoll_ctl(session_fd(session, SESSION_EPOLL), EPOLL_CTL_ADD, session->fds[WIRE_PIPE],
		  &(struct epoll_event){.events = EPOLLIN});
	if (!listening && session->listening)
		request(session, WIRE_LISTEN);
	request(session, WIRE_REVIEW);
	return 0;
}

static void *wait_for_agent(void *arg)
{
	struct session *session = arg;

	if (register_session(session) < 0)
		session->state = SESSION_REFUSED;
	return NULL;
}

/* The thread blocks all signals, so that it receives none of the program's. */
static int start_thread(struct session *session)
{
	sigset_t all, before;
	pthread_t thread;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&thread, NULL, wait_for_agent, session);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		return error;
	pthread_setname_np(thread, "ripstop-attach");
	return pthread_detach(thread);
}

int deferred_register_begin(struct session *session)
{
	int error;

	session->state = SESSION_PENDING;
	session->slots = mmap(NULL, SLOT_FILE_SIZE, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (session->slots == MAP_FAILED)
		return errno;
	error = session_keep(session, SESSION_EPOLL, epoll_create1(EPOLL_CLOEXEC)) < 0
			? errno
			: start_thread(session);
	if (error)
		munmap(session->slots, SLOT_FILE_SIZE);
	return error;
}
