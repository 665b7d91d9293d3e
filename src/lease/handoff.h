/*
 * Puts a job's keys into its tasks' environment, as Slurm's TaskProlog. It needs no shared disk:
 * the keys come from the job's note, and a cookie's secret from `serve`. It blocks. Any thread.
 */
#ifndef RIPSTOP_LEASE_HANDOFF_H
#define RIPSTOP_LEASE_HANDOFF_H

#include "base/strlist.h"
#include "slurm/hook.h"

struct handoff_sources {
	struct strlist servers; /* URLs of `serve`, for secrets */
	const char *munge_socket;
	/* Returns the P_Key's index in the ports' tables, or -1. `why` is a message for the job. */
	int (*find_index)(const struct handoff_sources *sources, int64_t key, struct error *why);
	const char *root;
	int64_t wait; /* for the key to reach the ports */
};

/* Appends the line with which a TaskProlog writes into the task's output. */
void handoff_print(const struct error *what, struct buf *out);
/* Appends a TaskProlog's output. After a failure, it holds the variables that are known. */
int handoff_task_prolog(const struct slurm_job *job, const struct handoff_sources *sources,
			struct buf *out, struct error *err);

#endif
