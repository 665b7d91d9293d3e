/*
 * The rounds of `serve`: renew the leases of live jobs, take back those of ended jobs, and keep the
 * fabric in step. The clock and the scheduler are arguments. Any thread, one at a time for each
 * renewer.
 */
#ifndef RIPSTOP_LEASE_RENEWER_H
#define RIPSTOP_LEASE_RENEWER_H

#include "lease/manager.h"
#include "lease/state.h"
#include "lease/sweep.h"

enum duty { DUTY_RENEW, DUTY_ASK, DUTY_SWEEP, DUTY_COUNT };
extern const char *const duty_names[DUTY_COUNT];

/* A plain value, to be copied to whoever reports it. */
struct lease_renewer_status {
	bool known; /* the last round could read the store, so the next two are valid */
	int64_t leases;
	struct pool_usage usage;

	struct error problems[DUTY_COUNT]; /* empty where the last attempt succeeded */
	uint64_t failures[DUTY_COUNT];
	uint64_t renewals, reclaimed[RECLAIM_COUNT];
	int64_t renewed_at; /* wall time; 0 if never */
};

/* Set the first three, and zero the rest. */
struct lease_renewer {
	struct lease_manager *manager;
	/* NULL without a scheduler. */
	int (*list_jobs)(const atomic_bool *cancel, struct job_table *jobs, struct error *err);
	lease_warn *log; /* called for each lease that is taken back */

	struct lease_renewer_status status;
	struct sweep sweep;
	int64_t next_renewal;
};

/* Returns the monotonic time at which the next round is due. What fails is tried again then. */
int64_t lease_renewer_round(struct lease_renewer *renewer, struct instant now);
void lease_renewer_free(struct lease_renewer *renewer);
void lease_renewer_metrics(const struct lease_renewer_status *status, struct buf *out);

#endif
