/* What all child processes share, whether they were forked or run a program. Any thread. */
#ifndef RIPSTOP_BASE_CHILD_H
#define RIPSTOP_BASE_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Waits up to `timeout` for the child to end, reaps it, and returns whether it has ended. There is
 * always a timeout, because a process in a hung system call can survive SIGKILL. `status` may be
 * NULL. It is set to -1 if the child was reaped elsewhere, as happens when SIGCHLD is ignored.
 */
bool child_wait(pid_t pid, int64_t timeout, int *status);

/*
 * Called in the child. Moves `fd` above the standard streams, points those to /dev/null, and
 * returns the new descriptor, or -1. A child that hangs then keeps no reader of its parent's
 * output waiting. With `close_others` it also holds none of its parent's locks and sockets.
 */
int child_detach(int fd, bool close_others);

#endif
