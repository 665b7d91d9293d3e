/* Reads the whole state from a store, and loads it into an empty one. */
#include <string.h>

#include "base/array.h"
#include "lease/allocator.h"
#include "lease/record.h"
#include "lease/state.h"

static int append_rest(void *arg, struct resting_key key, struct error *err)
{
	struct lease_state *state = arg;
	struct resting_key *added = ARRAY_PUSH(state->resting, state->resting_count);

	if (!added)
		return error_no_memory(err);
	*added = key;
	return 0;
}

static int audit(struct store *store, const struct lease_state *state, const struct keyset *used,
		 struct error *err)
{
	struct keyset found = {0};
	struct error why;
	int rc = state_keys(state, &found, &why);

	if (rc < 0)
		error_no_memory(err);
	else if (rc)
		rc = store_damaged(store, err, "%.200s", why.text);
	else if (found.count != used->count ||
		 (found.count &&
		  memcmp(found.ranges, used->ranges, found.count * sizeof *found.ranges) != 0))
		rc = store_damaged(store, err,
				   "its records do not hold the keys that its head lists");
	keyset_free(&found);
	return rc;
}

static int dump(struct store *store, void *arg, struct error *err)
{
	struct lease_state *state = arg;
	enum key_kind kind = state->kind;
	struct head head;
	int rc = -1;

	lease_state_free(state);
	state->kind = kind;
	if (record_get_head(store, kind, &head, err) == 0 &&
	    record_list_leases(store, "", SIZE_MAX, &state->leases, err) == 0 &&
	    record_scan_rests(store, 0, append_rest, state, err) == 0)
		rc = audit(store, state, &head.used, err);
	keyset_free(&head.used);
	return rc;
}

int allocator_dump(const struct allocator *allocator, struct lease_state *state, struct error *err)
{
	*state = (struct lease_state){.kind = allocator->pool->kind};
	return store_transact(allocator->store, STORE_READ, dump, state, err);
}

/*
 * SQLite takes it all in one transaction. etcd cannot, so the head says "importing" from the first
 * batch to the last, and everyone else refuses the store meanwhile.
 */
struct load {
	const struct lease_state *state;
	struct head head;
	size_t done, reached; /* positions in the leases, followed by the resting keys */
};

static int check_unused(struct store *store, enum key_kind kind, struct error *err)
{
	struct head head;
	int rc = record_get_head(store, kind, &head, err);

	if (rc == 0 && head.used.count)
		rc = error_set(err, "the lease store has given out keys already; add --clean to "
				    "set it aside and import into an empty one");
	keyset_free(&head.used);
	return rc;
}

static int load_batch(struct store *store, void *arg, struct error *err)
{
	struct load *load = arg;
	const struct lease_state *state = load->state;
	size_t leases = state->leases.count, total = leases + state->resting_count, at = load->done;
	int rc = at ? 0 : check_unused(store, state->kind, err);

	for (; rc == 0 && at < total && !store_batch_full(store); at++)
		rc = at < leases ? record_put_lease(store, &state->leases.items[at], err)
				 : record_put_rest(store, state->resting[at - leases], err);
	load->reached = at;
	load->head.importing = at < total;
	return rc < 0 ? -1 : record_put_head(store, &load->head, err);
}

int allocator_load(const struct allocator *allocator, const struct lease_state *state,
		   struct error *err)
{
	struct load load = {.state = state, .head.kind = state->kind};
	int rc = state_keys(state, &load.head.used, err) ? -1 : 0;

	for (bool more = true; rc == 0 && more; more = load.head.importing) {
		rc = store_transact(allocator->store, STORE_WRITE, load_batch, &load, err);
		load.done = load.reached;
	}
	keyset_free(&load.head.used);
	return rc;
}
