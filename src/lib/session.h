/*
 * A process's session with the agent: its file of slots, and its pipe for alerts. A session is
 * never freed, because a beat on any thread may be using it. Any thread.
 */
#ifndef RIPSTOP_LIB_SESSION_H
#define RIPSTOP_LIB_SESSION_H

#include <limits.h>
#include <pthread.h>

#include "lib/call.h"

enum session_state {
	SESSION_ATTACHED,
	SESSION_PENDING, /* see deferred_register.h; it has slots, but no id, file or pipe yet */
	SESSION_REFUSED, /* it was pending and then refused, so its watches are not watched */
};

/*
 * A pending session gives out an epoll descriptor for alerts, and later adds the pipe to it. Only
 * the tracer's session has a segment.
 */
enum { SESSION_EPOLL = WIRE_FDS, SESSION_SEGMENT, SESSION_FDS };

struct session {
	_Atomic enum session_state state;
	pthread_mutex_t moving;	     /* held while the slots move into the file */
	struct wire_request request; /* the WIRE_ATTACH */
	uint64_t id;
	struct slot *slots;
	_Atomic uint32_t allocated; /* the slots below this one have memory, and may be touched */
	atomic_bool listening;
	int fds[SESSION_FDS];
	ino_t inodes[SESSION_FDS];
	struct session *replaced; /* an earlier session: one the agent lost, or the parent's */
	char agent_socket[PATH_MAX];
};

/* Takes over the id and the descriptors of the reply to its WIRE_ATTACH. */
int session_accept(struct session *session, const struct call *call);
/* Takes ownership of a descriptor. Fails if it is -1. */
int session_keep(struct session *session, int which, int fd);
/* Closes those of its descriptors that the program has not closed already. */
void session_close(struct session *session);
/* Keeps the slots from moving. Returns 1 if session_release must follow, 0 if not, or -1. */
int session_hold(struct session *session, struct timespec deadline);
void session_release(struct session *session, int held);
/* Returns one of its descriptors, or -1 if the program has closed it. */
int session_fd(const struct session *session, int which);
/* These allocate part of a file, so that a full /run is an error here and not SIGBUS later. */
int session_allocate(const struct session *session, int which, size_t offset, size_t size);
int session_allocate_slot(struct session *session, uint32_t slot);
/*
 * Sends a request, and waits for the reply until the deadline. If the agent is slow but will still
 * act on the request, that counts as success.
 */
int session_request(const struct session *session, enum wire_op op, uint32_t slot,
		    struct timespec deadline);

#endif
