/* One request to the agent, over a connection of its own. Any thread. */
#ifndef RIPSTOP_LIB_CALL_H
#define RIPSTOP_LIB_CALL_H

#include <pthread.h>
#include <time.h>

#include "ripstop_wire.h"

/* Less than the 100 ms that the library promises, to leave room for a busy machine. */
#define CALL_LIMIT_MS 60

struct call {
	const char *agent_socket;
	/* on CLOCK_MONOTONIC; if it has passed, the request is only sent */
	struct timespec deadline;
	struct wire_request request;

	/* Results. */
	bool sent;
	struct wire_reply reply;
	int fds[WIRE_FDS]; /* the caller's, after a WIRE_ATTACH that succeeded */
};

struct timespec call_deadline(void);
struct timespec call_deadline_in(int ms);
struct timespec call_postpone(struct timespec deadline, int ms);
/* Locks the mutex, or gives up shortly after the deadline. Returns 0 or an errno. */
int call_lock_in_time(pthread_mutex_t *mutex, struct timespec deadline);
/* Returns -1 and sets errno, which may come from the agent. */
int call_agent(struct call *call);
/* Whether the errno means that an agent is running, but had no time for the request. */
bool call_was_slow(int error);
/* Returns -1 and sets errno if no agent listens. It does not wait. */
int call_probe(const char *agent_socket);

#endif
