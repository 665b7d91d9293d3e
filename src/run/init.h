/*
 * ripstop run as process 1 of a container. The command cannot take that place: the kernel would
 * shield it from the watcher's signals, make the watcher its child, and kill the watcher at its
 * exit. So process 1 stays as a minimal init, and its child goes on to become the command.
 * Main thread, once.
 */
#ifndef RIPSTOP_RUN_INIT_H
#define RIPSTOP_RUN_INIT_H

#include "base/error.h"

enum { INIT_CHILD = 256 };

/*
 * Returns INIT_CHILD in the child. The parent passes signals on and reaps orphans. It returns the
 * exit status once the child has ended and the watcher has closed its end of `watcher_pipe`.
 */
int init_fork(const int watcher_pipe[2], struct error *err);

#endif
