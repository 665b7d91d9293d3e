/* The watcher is the process that ripstop run starts beside the command. Its main thread. */
#ifndef RIPSTOP_RUN_WATCHER_H
#define RIPSTOP_RUN_WATCHER_H

#include "run/command.h"
#include "run/run.h"

/*
 * Writes a struct beat_socket_name to `ready` once the command may start, and returns when there is
 * nothing left to watch. The process must then exit, since nothing is freed.
 */
void watcher_run(const struct run_options *options, struct command *command, int ready);

#endif
