/*
 * The rules of the pool, each call a transaction on a store. It knows no fabric and has no clock:
 * `now` is the wall time. Any thread, one at a time for each store.
 */
#ifndef RIPSTOP_LEASE_ALLOCATOR_H
#define RIPSTOP_LEASE_ALLOCATOR_H

#include "lease/config.h"

/* Besides 0 and -1: too few keys are free, or the owner holds none. `err` then says so. */
#define ALLOCATOR_NONE 1

struct allocator {
	struct store *store;
	const struct pool *pool;
};

struct lease_request {
	const char *owner;
	size_t count;
	const char *nodes; /* a host list, or NULL */
	int64_t uid;
	const struct keyset *avoid; /* keys that are taken elsewhere, or NULL */
};

/* In all of these, the caller frees `lease` whatever the result. */

/*
 * Grants all of the keys or none. An owner who has a lease gets the same one, with a serial above
 * 0.
 */
int allocator_acquire(const struct allocator *allocator, const struct lease_request *request,
		      int64_t now, struct lease *lease, struct error *err);
int allocator_find(const struct allocator *allocator, const char *owner, struct lease *lease,
		   struct error *err);
/* Also revives a lease that has expired and was not yet freed. */
int allocator_renew(const struct allocator *allocator, const char *owner, int64_t now,
		    struct lease *lease, struct error *err);
/*
 * Returns the released lease in `lease`. With `seen`, it releases only a lease that still matches.
 */
int allocator_release(const struct allocator *allocator, const char *owner,
		      const struct lease *seen, int64_t now, struct lease *lease,
		      struct error *err);

/* Renews the leases of the owners that `wanted` picks, in batches. */
int allocator_renew_all(const struct allocator *allocator, bool (*wanted)(const char *owner),
			int64_t now, struct error *err);
/* A key freed by a clock that was ahead would stay in quarantine too long. This restarts it now. */
int allocator_fix_future_rests(const struct allocator *allocator, int64_t now, struct error *err);

/*
 * Returns 1 if the store has never given out a key or been loaded, else 0; or -1. `used`, unless it
 * is NULL, gets every key that is leased or resting.
 */
int allocator_is_new(const struct allocator *allocator, struct keyset *used, struct error *err);
/* Every lease. */
int allocator_list(const struct allocator *allocator, struct lease_list *leases, struct error *err);
/* Reads the whole state, and checks that no key occurs twice. The caller frees `state`. */
int allocator_dump(const struct allocator *allocator, struct lease_state *state, struct error *err);
/* Fills a store that has never given out a key. */
int allocator_load(const struct allocator *allocator, const struct lease_state *state,
		   struct error *err);

#endif
