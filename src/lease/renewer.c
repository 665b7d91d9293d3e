#include "lease/renewer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/metrics.h"

#define RETRY_AFTER (5 * SECOND)

const char *const duty_names[DUTY_COUNT] = {"renew", "scheduler", "sweep"};

static const struct {
	const char *label, *words;
} reasons[RECLAIM_COUNT] = {
	[RECLAIM_JOB_GONE] = {"job_gone", "its job is gone"},
	[RECLAIM_ABANDONED] = {"abandoned", "it expired, and a further whole lease has passed"},
};

static void record_result(struct lease_renewer *renewer, enum duty duty, int rc,
			  const struct error *err)
{
	renewer->status.problems[duty] = rc < 0 ? *err : (struct error){0};
	renewer->status.failures[duty] += rc < 0;
}

/* Without a scheduler, owners must renew their own leases. */
static int renew(struct lease_renewer *renewer, struct instant now, struct error *err)
{
	struct lease_manager *manager = renewer->manager;

	if ((renewer->list_jobs &&
	     allocator_renew_all(&manager->allocator, is_job_run_name, now.wall, err) < 0) ||
	    lease_manager_sync(manager, SYNC_ALL, err) < 0)
		return -1;
	renewer->next_renewal = now.mono + manager->config->renew_every;
	renewer->status.renewals++;
	renewer->status.renewed_at = now.wall;
	return 0;
}

static int read_state(struct lease_renewer *renewer, int64_t wall, struct lease_state *state,
		      struct error *err)
{
	const struct allocator *allocator = &renewer->manager->allocator;
	struct lease_renewer_status *status = &renewer->status;

	lease_state_free(state);
	if (!(status->known = allocator_dump(allocator, state, err) == 0))
		return -1;
	status->leases = (int64_t)state->leases.count;
	status->usage =
		state_usage(state, &allocator->pool->keys, allocator->pool->quarantine, wall);
	return 0;
}

static int decide(struct lease_renewer *renewer, const struct lease_list *leases,
		  struct instant now, enum reclaim *decisions)
{
	struct sweep_input input = {leases, renewer->list_jobs, NULL,
				    renewer->manager->config->pool.lease, now};
	struct job_table jobs = {0};
	struct error err;
	int rc;

	if (renewer->list_jobs) {
		rc = renewer->list_jobs(renewer->manager->cancel, &jobs, &err);
		record_result(renewer, DUTY_ASK, rc, &err);
		input.jobs = rc == 0 ? &jobs : NULL;
	}
	rc = sweep_decide(&renewer->sweep, &input, decisions);
	job_table_free(&jobs);
	return rc;
}

/* Returns how many leases it took back. */
static int reclaim_leases(struct lease_renewer *renewer, const struct lease_list *leases,
			  struct instant now, struct error *err)
{
	enum reclaim *decisions = calloc(leases->count + 1, sizeof *decisions);
	int taken = 0, rc = 0;

	if (!decisions || decide(renewer, leases, now, decisions) < 0) {
		free(decisions);
		return error_no_memory(err);
	}
	for (size_t i = 0; rc >= 0 && i < leases->count; i++) {
		const struct lease *lease = &leases->items[i];

		if (decisions[i] == RECLAIM_NONE ||
		    (rc = lease_manager_release(renewer->manager, lease->owner, lease, now.wall,
						err)))
			continue;
		renewer->log("took back the lease of %s: %s", lease->owner,
			     reasons[decisions[i]].words);
		renewer->status.reclaimed[decisions[i]]++;
		taken++;
	}
	free(decisions);
	return rc < 0 ? -1 : taken;
}

static int sweep(struct lease_renewer *renewer, struct instant now, struct error *err)
{
	struct lease_state state = {0};
	int rc = read_state(renewer, now.wall, &state, err);

	if (rc == 0 && (rc = reclaim_leases(renewer, &state.leases, now, err)) > 0)
		rc = read_state(renewer, now.wall, &state, err);
	lease_state_free(&state);
	if (rc < 0 || allocator_fix_future_rests(&renewer->manager->allocator, now.wall, err) < 0)
		return -1;
	return lease_manager_sync(renewer->manager, SYNC_FILE, err);
}

int64_t lease_renewer_round(struct lease_renewer *renewer, struct instant now)
{
	const struct lease_config *config = renewer->manager->config;
	int64_t retry = now.mono + MIN(RETRY_AFTER, config->renew_every);
	struct error err;
	int rc;

	if (now.mono >= renewer->next_renewal) {
		renewer->next_renewal = retry;
		record_result(renewer, DUTY_RENEW, renew(renewer, now, &err), &err);
	}
	rc = sweep(renewer, now, &err);
	record_result(renewer, DUTY_SWEEP, rc, &err);
	/* The hook may have missed a revocation, so renew soon, which tells it of all live keys. */
	if (rc < 0)
		renewer->next_renewal = MIN(renewer->next_renewal, retry);
	return MIN(renewer->next_renewal, now.mono + config->check_every);
}

void lease_renewer_free(struct lease_renewer *renewer)
{
	sweep_free(&renewer->sweep);
}

static void pool_metrics(const struct lease_renewer_status *status, struct buf *out)
{
	const char *keys = "ripstop_lease_keys";

	metrics_single(out, "ripstop_leases", "gauge", "Leases that are out.",
		       (double)status->leases);
	metrics_single(out, "ripstop_leases_expired", "gauge",
		       "Leases that were not renewed in time.", (double)status->usage.expired);
	metrics_family(out, keys, "gauge", "Keys, by their state.");
	metrics_u64(out, keys, LABELS("state", "free"), (uint64_t)status->usage.free);
	metrics_u64(out, keys, LABELS("state", "leased"), (uint64_t)status->usage.leased);
	metrics_u64(out, keys, LABELS("state", "quarantined"), (uint64_t)status->usage.resting);
}

void lease_renewer_metrics(const struct lease_renewer_status *status, struct buf *out)
{
	if (status->known)
		pool_metrics(status, out);
	metrics_single(out, "ripstop_lease_renewals_total", "counter",
		       "Rounds of renewal that succeeded.", (double)status->renewals);
	if (status->renewed_at)
		metrics_single(out, "ripstop_lease_last_renewal_timestamp_seconds", "gauge",
			       "When a round of renewal last succeeded.",
			       (double)status->renewed_at / 1000);
	metrics_family(out, "ripstop_lease_failing", "gauge",
		       "Whether a duty's last attempt failed.");
	for (int i = 0; i < DUTY_COUNT; i++)
		metrics_u64(out, "ripstop_lease_failing", LABELS("duty", duty_names[i]),
			    status->problems[i].text[0] != '\0');
	metrics_family(out, "ripstop_lease_failures_total", "counter",
		       "Failed attempts at a duty.");
	for (int i = 0; i < DUTY_COUNT; i++)
		metrics_u64(out, "ripstop_lease_failures_total", LABELS("duty", duty_names[i]),
			    status->failures[i]);
	metrics_family(out, "ripstop_lease_reclaimed_total", "counter", "Leases taken back.");
	for (int i = RECLAIM_NONE + 1; i < RECLAIM_COUNT; i++)
		metrics_u64(out, "ripstop_lease_reclaimed_total",
			    LABELS("reason", reasons[i].label), status->reclaimed[i]);
}
