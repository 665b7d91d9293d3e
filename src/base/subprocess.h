/*
 * Asks a question in a child process, with a deadline. What hangs then neither holds up the caller
 * nor leaves it a thread that cannot end. The main thread.
 */
#ifndef RIPSTOP_BASE_SUBPROCESS_H
#define RIPSTOP_BASE_SUBPROCESS_H

#include "base/strlist.h"

/* It need free nothing. Its lines come back cleaned of control characters. */
typedef int subprocess_fn(const void *arg, struct strlist *lines, struct error *err);

int subprocess_run(subprocess_fn *fn, const void *arg, int64_t timeout, struct strlist *lines,
	      struct error *err);

#endif
