/* The watcher's lines on standard error, which it shares with the command. Any thread. */
#ifndef RIPSTOP_RUN_SAY_H
#define RIPSTOP_RUN_SAY_H

#include "run/run.h"

/*
 * Waits up to a second for the lines to be written, so that a full pipe or a hung file system
 * cannot delay a deadline. After that, they are written when they can be, unless the process has
 * exited.
 */
void say_without_blocking(const struct run_options *options, const char *text);

#endif
