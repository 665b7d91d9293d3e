/*
 * Registers a session later, if the agent is too slow to answer, as when all ranks start at once.
 * Meanwhile the watches beat in the process's own memory. A thread waits for the agent's file, maps
 * it over that memory, and ends. Any thread.
 */
#ifndef RIPSTOP_LIB_DEFERRED_REGISTER_H
#define RIPSTOP_LIB_DEFERRED_REGISTER_H

#include "lib/session.h"

/* Marks the session as pending, and starts its thread. Returns 0 or an errno. */
int deferred_register_begin(struct session *session);

#endif
