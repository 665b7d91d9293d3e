/* Which leases to take back. Pure; start it as {0}. Any thread, one at a time for each sweep. */
#ifndef RIPSTOP_LEASE_SWEEP_H
#define RIPSTOP_LEASE_SWEEP_H

#include "base/clock.h"
#include "lease/lease.h"
#include "slurm/job_table.h"

/* Kept between sweeps: since when each lease has been seen expired and unchanged. */
struct sweep {
	struct expiry *expiries;
	size_t count;
};

struct sweep_input {
	const struct lease_list *leases; /* read before the scheduler was asked */
	bool scheduled;			 /* a scheduler decides for the owners that are jobs */
	const struct job_table *jobs;	 /* its answer; NULL if it could not be asked */
	int64_t lease;
	struct instant now;
};

enum reclaim {
	RECLAIM_NONE,
	RECLAIM_JOB_GONE,
	RECLAIM_ABANDONED, /* expired for a further whole lease, on the monotonic clock */
	RECLAIM_COUNT
};

/* Sets one of `decisions` for each lease; -1 without memory. */
int sweep_decide(struct sweep *sweep, const struct sweep_input *input, enum reclaim *decisions);
void sweep_free(struct sweep *sweep);

#endif
