/*
 * Calls a function in a forked child, with a deadline. If the function hangs, the caller goes on
 * and is not left with a thread that cannot end. For the main thread of a short-lived program; the
 * agent has threads and must not fork, so it uses reader/helpers.h.
 */
#ifndef RIPSTOP_BASE_SUBPROCESS_H
#define RIPSTOP_BASE_SUBPROCESS_H

#include "base/answer.h"
#include "base/strlist.h"

struct subprocess {
	/* Runs in the child, and need not free anything. It calls answer_send_part on `fd`. */
	int (*run)(const void *arg, int fd, struct error *err);
	const void *arg;
	int64_t timeout;
	bool keep_descriptors; /* beyond the standard streams, for a path such as /dev/fd/63 */
};

/* Returns 0 if the answer ends with ANSWER_DONE. The caller frees the answer in any case. */
int subprocess_call(const struct subprocess *subprocess, struct answer *answer);

typedef int subprocess_fn(const void *arg, struct strlist *lines, struct error *err);

/* The same for a function that returns lines. They come back without control characters. */
int subprocess_run(subprocess_fn *fn, const void *arg, int64_t timeout, struct strlist *lines,
		   struct error *err);

#endif
