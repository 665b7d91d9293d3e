/*
 * Runs the operator's test of a node that is about to return. It starts the program and reads the
 * time only through the functions that it is given. Any thread.
 */
#ifndef RIPSTOP_ENFORCE_RETURN_CHECK_H
#define RIPSTOP_ENFORCE_RETURN_CHECK_H

#include "base/json.h"
#include "base/spawn.h"
#include "base/strlist.h"

#define EVENT_RETURN_CHECK_PASSED "return_check_passed"
#define EVENT_RETURN_CHECK_FAILED "return_check_failed"

struct return_check {
	int (*runner)(struct spawn *spawn, struct error *err); /* such as spawn_check */
	int64_t (*clock)(void);				       /* the wall clock */
	const struct strlist *command;
	int64_t timeout;
	const atomic_bool *cancel; /* or NULL */
};

/* Returns the event that records the result; NULL without memory. */
json_t *return_check_run(const struct return_check *check, bool *passed);
/* That event for a check that failed for this reason, or with NULL passed. */
json_t *return_check_event(int64_t wall, const char *failure);

#endif
