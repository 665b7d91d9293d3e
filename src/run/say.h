/* The watcher's lines on standard error, which it shares with the command. Any thread. */
#ifndef RIPSTOP_RUN_SAY_H
#define RIPSTOP_RUN_SAY_H

#include "run/run.h"

/*
 * Waits for the line to be written, but not for long: a full pipe or a hung file system must not
 * hold up a deadline. The line then follows when it can, unless the process has exited.
 */
void say_without_blocking(const struct run_options *options, const struct error *message);

#endif
