/*
 * Attaches this process to the agent at the first need, and keeps its current session. The child of
 * a fork starts without a session. Any thread.
 */
#ifndef RIPSTOP_LIB_ATTACH_H
#define RIPSTOP_LIB_ATTACH_H

#include "lib/session.h"

/* Returns NULL if the process has not attached yet. */
struct session *session_current(void);
/*
 * Returns the current session. It makes a new one if there is none, or if the current one was
 * refused or is `stale`. On failure it returns NULL and sets errno.
 */
struct session *session_get(const struct session *stale, struct timespec deadline);
/* For `ripstop run`, before its first watch: its watches are about `child`, and use that agent. */
void session_wrap(pid_t child, const char *agent_socket);
/* For the tracer, before its first watch: these replace the launcher's. `job` is not copied. */
void session_name(const char *job, int64_t rank);

#endif
