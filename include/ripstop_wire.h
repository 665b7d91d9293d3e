/*
 * The protocol between libripstop and the agent. This header is not installed, and is not public.
 *
 * A process's watches are slots in a file that the agent creates and both hold open. All state is
 * in that file, so watches can beat and stop while no agent runs. A message only asks the agent to
 * read the file. Each connection carries one request and its reply.
 */
#ifndef RIPSTOP_WIRE_H
#define RIPSTOP_WIRE_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "ripstop.h"

#define WIRE_MAGIC 0x52535731U /* the last byte is the version */
#define WIRE_DEFAULT_SOCKET "/run/ripstop/socket"
#define WIRE_FOLDER "watch"
#define WIRE_SOCKET "socket"

enum wire_op {
	WIRE_ATTACH = 1, /* create the sender's file; the reply carries it and the alert pipe */
	WIRE_START,	 /* `slot` holds a new watch */
	WIRE_REVIEW,	 /* read the sender's file now, for example after a watch has stopped */
	WIRE_LISTEN,	 /* send alerts to the sender */
	/*
	 * Create the sender's trace segment, which the reply carries in place of both descriptors.
	 * `slot` is SEGMENT_MAGIC, and `job` is the value of RIPSTOP_TRACE_LAUNCH.
	 */
	WIRE_TRACE,
};

struct wire_request {
	uint32_t magic;
	uint32_t op;
	uint64_t session; /* from the reply to WIRE_ATTACH */
	uint32_t slot;
	/* For WIRE_ATTACH. */
	int32_t child; /* if not 0, the watches are about this process of the sender's user */
	int64_t rank;
	char job[RIPSTOP_JOB_MAX + 1];
};

struct wire_reply {
	uint32_t magic;
	int32_t error; /* an errno, or 0 */
	uint64_t session;
};

enum { WIRE_FILE, WIRE_PIPE, WIRE_FDS };

#define SLOT_SIZE 256
#define SLOT_FILE_SIZE ((size_t)RIPSTOP_WATCHES_MAX * SLOT_SIZE)

/* The low bits of a slot's `generation` hold one of these. The other bits count the slot's uses. */
enum slot_phase { SLOT_FREE, SLOT_FILLING, SLOT_RUNNING, SLOT_PHASES = 4 };

struct slot {
	_Atomic uint32_t generation;
	_Atomic uint32_t allow_ms;
	_Atomic int64_t beat_ns; /* CLOCK_MONOTONIC_COARSE */
	_Atomic uint64_t step;
	/* These do not change while the watch runs. */
	uint32_t period_ms;
	uint32_t drops;
	uint32_t range;
	char id[RIPSTOP_ID_MAX + 1];
	/*
	 * Set while the slot's holder watches another process, as ripstop run does. The holder's
	 * exit then does not count as a death. If the other process dies, the holder clears this
	 * before it exits. The tracer sets it too, so that only a crash or SIGKILL is a death.
	 */
	_Atomic uint32_t by_proxy;
	uint32_t report_only; /* the scheduler is not to act on its stall */
	char reserved[84];
};

_Static_assert(sizeof(struct slot) == SLOT_SIZE, "32-bit and 64-bit programs share the layout");
_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "a beat must be safe in a signal handler");

static inline bool slot_is_running(uint32_t generation)
{
	return generation % SLOT_PHASES == SLOT_RUNNING;
}

union wire_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(WIRE_FDS * sizeof(int))];
};

/* Writes the path of `name` in the folder of the agent's main socket; -1 if it does not fit. */
static inline int wire_path(const char *agent_socket, const char *name, char *path, size_t size)
{
	const char *slash = strrchr(agent_socket, '/');
	int folder = slash ? (int)(slash + 1 - agent_socket) : 0;

	if ((size_t)snprintf(path, size, "%.*s%s", folder, agent_socket, name) < size)
		return 0;
	errno = ENAMETOOLONG;
	return -1;
}

/* The address of the watch socket in an open folder. A path through /proc is never too long. */
static inline struct sockaddr_un wire_address_at(int folder)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" WIRE_SOCKET,
		 folder);
	return address;
}

/* Neither blocks. `fds` is NULL, or has WIRE_FDS entries; those not received are set to -1. */
static inline int wire_send(int socket, const void *message, size_t size, const int *fds)
{
	struct iovec data = {(void *)message, size};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
	union wire_control control = {.bytes = {0}};

	if (fds) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(WIRE_FDS * sizeof(int));
		memcpy(CMSG_DATA(&control.header), fds, WIRE_FDS * sizeof(int));
		header.msg_control = &control;
		header.msg_controllen = sizeof control;
	}
	return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

static inline ssize_t wire_receive(int socket, void *message, size_t size, int *fds)
{
	struct iovec data = {message, size};
	union wire_control control = {.bytes = {0}};
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = fds ? &control : NULL,
		.msg_controllen = fds ? sizeof control : 0,
	};
	ssize_t len = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC | MSG_TRUNC);

	if (!fds)
		return len;
	fds[WIRE_FILE] = fds[WIRE_PIPE] = -1;
	if (len >= 0 && CMSG_FIRSTHDR(&header) && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	return len;
}

#endif
