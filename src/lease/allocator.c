/* Finds, renews, releases and lists leases. allocator_acquire.c grants them. */
#include "lease/allocator.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "lease/record.h"

struct change {
	const struct pool *pool;
	const char *owner;
	int64_t now;
	struct lease *lease;
	const struct lease *seen;
};

static int check_head(struct store *store, const struct pool *pool, struct error *err)
{
	struct head head;
	int rc = record_get_head(store, pool->kind, &head, err);

	keyset_free(&head.used);
	return rc;
}

static int find(struct store *store, void *arg, struct error *err)
{
	const struct change *change = arg;

	lease_free(change->lease);
	if (check_head(store, change->pool, err) < 0 ||
	    record_get_lease(store, change->owner, change->lease, err) < 0)
		return -1;
	if (change->lease->key_count)
		return 0;
	error_set(err, "%s holds no lease", change->owner);
	return ALLOCATOR_NONE;
}

static int for_owner(const struct allocator *allocator, enum store_mode mode, store_work *work,
		     struct change *change, struct error *err)
{
	*change->lease = (struct lease){0};
	if (lease_check_owner(change->owner, err) < 0)
		return -1;
	return store_transact(allocator->store, mode, work, change, err);
}

int allocator_find(const struct allocator *allocator, const char *owner, struct lease *lease,
		   struct error *err)
{
	return for_owner(allocator, STORE_READ, find,
			 &(struct change){allocator->pool, owner, 0, lease}, err);
}

static int extend(struct store *store, const struct pool *pool, struct lease *lease, int64_t now,
		  struct error *err)
{
	lease->expires = now + pool->lease;
	lease->serial++;
	return record_put_lease(store, lease, err);
}

static int renew(struct store *store, void *arg, struct error *err)
{
	const struct change *change = arg;
	int rc = find(store, arg, err);

	return rc ? rc : extend(store, change->pool, change->lease, change->now, err);
}

int allocator_renew(const struct allocator *allocator, const char *owner, int64_t now,
		    struct lease *lease, struct error *err)
{
	return for_owner(allocator, STORE_WRITE, renew,
			 &(struct change){allocator->pool, owner, now, lease}, err);
}

static int quarantine_keys(struct store *store, const struct lease *lease, int64_t now,
			   struct error *err)
{
	for (size_t i = 0; i < lease->key_count; i++)
		if (record_put_rest(store, (struct resting_key){lease->keys[i].id, now}, err) < 0)
			return -1;
	return record_delete_lease(store, lease->owner, err);
}

static int release(struct store *store, void *arg, struct error *err)
{
	struct change change = *(const struct change *)arg;
	struct lease *result = change.lease, held = {0};
	int rc;

	change.lease = &held;
	rc = find(store, &change, err);
	if (rc == 0 && change.seen && !lease_unchanged(&held, change.seen)) {
		error_set(err, "the lease of %s was renewed meanwhile", change.owner);
		rc = ALLOCATOR_NONE;
	} else if (rc == 0) {
		lease_free(result);
		*result = held;
		return quarantine_keys(store, result, change.now, err);
	} else if (rc == ALLOCATOR_NONE && result->key_count) {
		rc = 0; /* the previous attempt succeeded, and only its reply was lost */
	}
	lease_free(&held);
	return rc;
}

int allocator_release(const struct allocator *allocator, const char *owner,
		      const struct lease *seen, int64_t now, struct lease *lease, struct error *err)
{
	return for_owner(allocator, STORE_WRITE, release,
			 &(struct change){allocator->pool, owner, now, lease, seen}, err);
}

struct renewal {
	const struct pool *pool;
	bool (*wanted)(const char *owner);
	int64_t now;
	char after[OWNER_SIZE], reached[OWNER_SIZE]; /* `reached` is empty at the end */
};

static int renew_batch(struct store *store, void *arg, struct error *err)
{
	struct renewal *renewal = arg;
	struct lease_list leases = {0};
	int rc = check_head(store, renewal->pool, err);
	size_t done = 0;

	if (rc == 0)
		rc = record_list_leases(store, renewal->after, STORE_MAX_WRITES, &leases, err);
	for (; rc == 0 && done < leases.count && !store_batch_full(store); done++)
		if (renewal->wanted(leases.items[done].owner))
			rc = extend(store, renewal->pool, &leases.items[done], renewal->now, err);
	TEXT_SET(renewal->reached, done ? leases.items[done - 1].owner : "");
	lease_list_free(&leases);
	return rc;
}

int allocator_renew_all(const struct allocator *allocator, bool (*wanted)(const char *owner),
			int64_t now, struct error *err)
{
	struct renewal renewal = {allocator->pool, wanted, now};

	do {
		TEXT_SET(renewal.after, renewal.reached);
		if (store_transact(allocator->store, STORE_WRITE, renew_batch, &renewal, err) < 0)
			return -1;
	} while (renewal.reached[0]);
	return 0;
}

struct future_rests {
	int64_t now, after;
	struct resting_key keys[STORE_MAX_WRITES / 2];
	size_t count;
};

static int collect_future(void *arg, struct resting_key key, struct error *err)
{
	struct future_rests *future = arg;

	future->keys[future->count++] = key;
	return future->count == COUNT(future->keys);
}

static int fix_future_rests(struct store *store, void *arg, struct error *err)
{
	struct future_rests *future = arg;

	future->count = 0;
	if (record_scan_rests(store, future->after, collect_future, future, err) < 0)
		return -1;
	for (size_t i = 0; i < future->count; i++)
		if (record_delete_rest(store, future->keys[i], err) < 0 ||
		    record_put_rest(store, (struct resting_key){future->keys[i].id, future->now},
				    err) < 0)
			return -1;
	return 0;
}

int allocator_fix_future_rests(const struct allocator *allocator, int64_t now, struct error *err)
{
	/*
	 * The margin skips keys that were freed since `now` was read, or by the other controller.
	 */
	struct future_rests future = {.now = now,
				      .after = now + MAX(allocator->pool->quarantine, 10 * MINUTE)};

	return store_transact(allocator->store, STORE_WRITE, fix_future_rests, &future, err);
}

static int read_head(struct store *store, void *arg, struct error *err)
{
	struct head *head = arg;

	keyset_free(&head->used);
	return record_get_head(store, head->kind, head, err);
}

int allocator_is_new(const struct allocator *allocator, struct keyset *used, struct error *err)
{
	struct head head = {.kind = allocator->pool->kind};
	int rc = store_transact(allocator->store, STORE_READ, read_head, &head, err);

	if (used)
		*used = head.used;
	else
		keyset_free(&head.used);
	return rc < 0 ? -1 : !head.stored;
}

struct listing {
	const struct pool *pool;
	struct lease_list *leases;
};

static int list(struct store *store, void *arg, struct error *err)
{
	const struct listing *listing = arg;

	lease_list_free(listing->leases);
	if (check_head(store, listing->pool, err) < 0)
		return -1;
	return record_list_leases(store, "", SIZE_MAX, listing->leases, err);
}

int allocator_list(const struct allocator *allocator, struct lease_list *leases, struct error *err)
{
	*leases = (struct lease_list){0};
	return store_transact(allocator->store, STORE_READ, list,
			      &(struct listing){allocator->pool, leases}, err);
}
