#include "lease/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct expiry {
	struct lease lease; /* without its keys and nodes */
	int64_t since;
};

static int by_owner(const void *owner, const void *expiry)
{
	return strcmp(owner, ((const struct expiry *)expiry)->lease.owner);
}

static int64_t expired_since(const struct sweep *sweep, const struct lease *lease, int64_t mono)
{
	const struct expiry *known = NULL;

	if (sweep->count)
		known = bsearch(lease->owner, sweep->expiries, sweep->count, sizeof *known,
				by_owner);
	return known && lease_unchanged(&known->lease, lease) ? known->since : mono;
}

static int decide(const struct sweep *before, struct sweep *after, const struct sweep_input *input,
		  const struct lease *lease)
{
	struct expiry *expiry;

	if (input->scheduled && is_job_run_name(lease->owner))
		return input->jobs && !job_table_has_run(input->jobs, lease->owner)
			       ? RECLAIM_JOB_GONE
			       : RECLAIM_NONE;
	if (!lease_expired(lease, input->now.wall))
		return RECLAIM_NONE;
	if (!(expiry = ARRAY_PUSH(after->expiries, after->count)))
		return -1;
	*expiry = (struct expiry){{.granted = lease->granted, .serial = lease->serial},
				  expired_since(before, lease, input->now.mono)};
	memcpy(expiry->lease.owner, lease->owner, OWNER_SIZE);
	if (input->scheduled && !input->jobs)
		return RECLAIM_NONE;
	return input->now.mono - expiry->since >= input->lease ? RECLAIM_ABANDONED : RECLAIM_NONE;
}

int sweep_decide(struct sweep *sweep, const struct sweep_input *input, enum reclaim *decisions)
{
	struct sweep after = {0};

	for (size_t i = 0; i < input->leases->count; i++) {
		int reclaim = decide(sweep, &after, input, &input->leases->items[i]);

		if (reclaim < 0) {
			sweep_free(&after);
			return -1;
		}
		decisions[i] = (enum reclaim)reclaim;
	}
	sweep_free(sweep);
	*sweep = after;
	return 0;
}

void sweep_free(struct sweep *sweep)
{
	free(sweep->expiries);
	*sweep = (struct sweep){0};
}
