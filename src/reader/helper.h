/*
 * How a source reads something that can hang or crash, such as a vendor's library or a mount. Its
 * `read` hook calls reader_run_helpers, and its `helper` hook then runs in a new process for each
 * call. "The helper process" in docs/developing.md has the rules.
 */
#ifndef RIPSTOP_READER_HELPER_H
#define RIPSTOP_READER_HELPER_H

#include "reader/helpers.h"

struct reader;

/* What a source's `helper` hook is given. */
struct helper {
	const char *key, *argument; /* from its helper_call; never NULL */
	const char *root;	    /* the folder that stands for "/" */
	int fd;			    /* for answer_send_part */
};

/*
 * Runs the batch, and blocks until each call's answer has ended. The answers go into the capture,
 * if there is one, so use a key only once in a reading. On a tree that is not live they come from
 * that tree's files instead. Worker threads.
 */
void reader_run_helpers(struct reader *reader, const struct helper_batch *batch);

#endif
