/*
 * Notices a job that arrives during `ripstop probe`. A child asks the kernel, since a question to a
 * driver can hang. Main thread.
 */
#ifndef RIPSTOP_CMD_RIPSTOP_PROBE_JOBS_H
#define RIPSTOP_CMD_RIPSTOP_PROBE_JOBS_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* It lies in memory that the child shares. */
struct job_watch {
	atomic_bool arrived;
	struct error who; /* once `arrived` is set: which job, and on which device */
	pid_t child;
	int lifeline; /* the child ends when this is closed */
};

/* `devices` have no job yet. `root` may be NULL. */
struct job_watch *job_watch_create(const char *root, const struct strlist *devices,
				   struct error *err);
void job_watch_destroy(struct job_watch *watch);

#endif
