/*
 * The layout of the pool in a store. Call these inside a transaction, on its thread.
 *
 *   head              KIND ready|importing USED
 *   lease/OWNER       GRANTED EXPIRES SERIAL UID KEY:SECRET,... NODES
 *   rest/FREED/KEY    nothing; the numbers are padded, so that the oldest sorts first
 *
 * USED is every key that is leased or resting, and each has exactly one record. Any other key is
 * free and goes out first. It needs no record, so a large pool or a changed one costs nothing.
 */
#ifndef RIPSTOP_LEASE_RECORD_H
#define RIPSTOP_LEASE_RECORD_H

#include "lease/keyset.h"
#include "lease/lease.h"
#include "lease/store.h"

struct head {
	enum key_kind kind;
	bool stored; /* false in a store that is new */
	bool importing;
	struct keyset used; /* the caller frees it */
};

/* Fails if the store holds keys of another kind, or an import that did not end. */
int record_get_head(struct store *store, enum key_kind kind, struct head *head, struct error *err);
int record_put_head(struct store *store, const struct head *head, struct error *err);

/* Without a lease for that owner, `lease` has no keys. */
int record_get_lease(struct store *store, const char *owner, struct lease *lease,
		     struct error *err);
/* Appends up to `limit` leases, of owners that sort after `after`. */
int record_list_leases(struct store *store, const char *after, size_t limit,
		       struct lease_list *leases, struct error *err);
int record_put_lease(struct store *store, const struct lease *lease, struct error *err);
int record_delete_lease(struct store *store, const char *owner, struct error *err);

/* Returns as a store_visit does. */
typedef int rest_visit(void *arg, struct resting_key key, struct error *err);
/* Visits the keys that were freed at `since` or later, in that order. */
int record_scan_rests(struct store *store, int64_t since, rest_visit *visit, void *arg,
		      struct error *err);
int record_put_rest(struct store *store, struct resting_key key, struct error *err);
int record_delete_rest(struct store *store, struct resting_key key, struct error *err);

#endif
