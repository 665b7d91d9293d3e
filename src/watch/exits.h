/*
 * Finds out how traced ranks and the commands of ripstop run have ended. Before Linux 6.15 only a
 * parent can be sure to get the exit status. The kernel's process connector reports
 * every exit to the agent, if the agent has CAP_NET_ADMIN and is in the host's pid and network
 * namespaces. Any thread.
 */
#ifndef RIPSTOP_WATCH_EXITS_H
#define RIPSTOP_WATCH_EXITS_H

#include "watch/client.h"

/* As from wait. It is -1 until the parent has waited, and always before Linux 6.15. */
int exit_status_of(int pidfd);
/* Whether a status from wait shows a crash or SIGKILL, and not an exit or a request to end. */
bool exit_is_death(int status);

/* Returns a socket, or -1 if the process connector is not available. */
int exits_open(void);
/* Sets `exit_status` and `subject_died` in each client whose subject a signal has ended. */
void exits_read(int socket, struct watch_client *const *clients, size_t count);
/* Accepts -1. */
void exits_close(int socket);

#endif
