/*
 * A session whose agent is alive and slow, as it is when a job's ranks all start at once. Its
 * watches beat in the process's own memory, while a thread waits for the agent's file, maps that in
 * the memory's place, and ends. Any thread.
 */
#ifndef RIPSTOP_LIB_DEFERRED_REGISTER_H
#define RIPSTOP_LIB_DEFERRED_REGISTER_H

#include "lib/session.h"

/* Makes the session an awaited one, and starts its thread. Returns an errno. */
int deferred_register_begin(struct session *session);

#endif
