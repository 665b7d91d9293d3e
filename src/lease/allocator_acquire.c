/* Grants leases. Keys that were never used go out first, then those that were freed longest ago. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "lease/allocator.h"
#include "lease/record.h"

/* Resting keys that have left the pool are deleted, this many at a time, to keep scans short. */
#define FORGET_LIMIT 256

struct grant {
	const struct pool *pool;
	const struct lease_request *request;
	const char *nodes;
	int64_t now;
	struct lease *lease;

	/* The state of one attempt at the transaction. */
	struct head head;
	struct keyset usable;
	struct resting_key *leaving; /* the resting keys that are taken or deleted */
	size_t leaving_count, forgotten;
	int64_t next_ready; /* the time until the next key leaves quarantine, or 0 */
};

static int take(struct grant *grant, int64_t id, struct error *err)
{
	struct lease_key *key = ARRAY_PUSH(grant->lease->keys, grant->lease->key_count);

	if (!key || keyset_add(&grant->head.used, id, id) < 0)
		return error_no_memory(err);
	key->id = id;
	while (grant->pool->kind == KIND_COOKIE && !key->secret)
		if (getrandom(&key->secret, sizeof key->secret, 0) != sizeof key->secret)
			return error_errno(err, "cannot get a secret from the kernel");
	return 0;
}

static bool satisfied(const struct grant *grant)
{
	return grant->lease->key_count == grant->request->count;
}

static int take_unused(struct grant *grant, struct error *err)
{
	struct keyset unused = {0};
	int rc = 0;

	if (keyset_add_all(&unused, &grant->usable) < 0 ||
	    keyset_remove_all(&unused, &grant->head.used) < 0)
		rc = error_no_memory(err);
	for (size_t i = 0; i < unused.count; i++)
		for (int64_t id = unused.ranges[i].first;
		     rc == 0 && !satisfied(grant) && id <= unused.ranges[i].last; id++)
			rc = take(grant, id, err);
	keyset_free(&unused);
	return rc;
}

static int consider_rested(void *arg, struct resting_key key, struct error *err)
{
	struct grant *grant = arg;
	int64_t quarantine = grant->pool->quarantine, left = key.freed + quarantine - grant->now;
	bool usable = keyset_has(&grant->usable, key.id);
	struct resting_key *leaving;

	if (quarantine && left > 0) {
		grant->next_ready = usable ? left : 0;
		return usable;
	}
	if (!usable && grant->forgotten++ >= FORGET_LIMIT)
		return 0;
	if (!(leaving = ARRAY_PUSH(grant->leaving, grant->leaving_count)))
		return error_no_memory(err);
	*leaving = key;
	if (!usable)
		return keyset_remove(&grant->head.used, key.id, key.id) < 0 ? error_no_memory(err)
									    : 0;
	return take(grant, key.id, err) < 0 ? -1 : satisfied(grant);
}

static int explain_shortage(const struct grant *grant, struct error *err)
{
	char advice[96] = "release a lease, or widen the pool's range";

	if (grant->next_ready)
		TEXT_FORMAT(advice, "the next leaves quarantine in %s",
			    units_format_duration((grant->next_ready + 999) / 1000 * 1000).text);
	error_set(err,
		  "the pool is %s: %s asks for %zu of its %" PRId64 " keys, and %zu %s free; %s",
		  grant->lease->key_count ? "short" : "empty", grant->request->owner,
		  grant->request->count, keyset_size(&grant->usable), grant->lease->key_count,
		  grant->lease->key_count == 1 ? "is" : "are", advice);
	return ALLOCATOR_NONE;
}

static int choose_keys(struct store *store, struct grant *grant, struct error *err)
{
	const struct keyset *avoid = grant->request->avoid;

	if (keyset_add_all(&grant->usable, &grant->pool->keys) < 0 ||
	    (avoid && keyset_remove_all(&grant->usable, avoid) < 0))
		return error_no_memory(err);
	if (take_unused(grant, err) < 0 ||
	    (!satisfied(grant) && record_scan_rests(store, 0, consider_rested, grant, err) < 0))
		return -1;
	if (!satisfied(grant))
		return explain_shortage(grant, err);
	for (size_t i = 0; i < grant->leaving_count; i++)
		if (record_delete_rest(store, grant->leaving[i], err) < 0)
			return -1;
	return record_put_head(store, &grant->head, err);
}

static int write_lease(struct store *store, struct grant *grant, struct error *err)
{
	struct lease *lease = grant->lease;
	int rc;

	if (lease->key_count) {
		lease->serial++;
	} else if ((rc = choose_keys(store, grant, err))) {
		return rc;
	} else {
		TEXT_SET(lease->owner, grant->request->owner);
		lease->granted = grant->now;
		lease->uid = grant->request->uid;
	}
	if (lease_expired(lease, grant->now))
		lease->expires = grant->now + grant->pool->lease;
	if (grant->nodes) {
		free(lease->nodes);
		if (!(lease->nodes = strdup(grant->nodes)))
			return error_no_memory(err);
	}
	return record_put_lease(store, lease, err);
}

static int acquire(struct store *store, void *arg, struct error *err)
{
	struct grant grant = *(const struct grant *)arg;
	int rc = -1;

	lease_free(grant.lease);
	if (record_get_head(store, grant.pool->kind, &grant.head, err) == 0 &&
	    record_get_lease(store, grant.request->owner, grant.lease, err) == 0)
		rc = write_lease(store, &grant, err);
	keyset_free(&grant.head.used);
	keyset_free(&grant.usable);
	free(grant.leaving);
	return rc;
}

int allocator_acquire(const struct allocator *allocator, const struct lease_request *request,
		      int64_t now, struct lease *lease, struct error *err)
{
	char *nodes = NULL;
	int rc;

	*lease = (struct lease){0};
	if (request->count < 1 || request->count > LEASE_MAX_KEYS)
		return error_set(err, "a lease holds 1 to %d keys, not %zu", LEASE_MAX_KEYS,
				 request->count);
	if (lease_check_owner(request->owner, err) < 0 ||
	    (request->nodes && lease_fold_nodes(request->nodes, &nodes, err) < 0))
		return -1;
	rc = store_transact(allocator->store, STORE_WRITE, acquire,
			    &(struct grant){allocator->pool, request, nodes, now, lease}, err);
	free(nodes);
	return rc;
}
