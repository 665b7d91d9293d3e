/* Leases as text: the export format, listings, and what a hook reads. Pure; any thread. */
#ifndef RIPSTOP_LEASE_STATE_H
#define RIPSTOP_LEASE_STATE_H

#include "lease/keyset.h"
#include "lease/lease.h"

#define STATE_VERSION 1
#define STATE_LIMIT ((size_t)256 << 20) /* bytes of an export */

enum lease_view {
	VIEW_PUBLIC, /* for listings and hooks */
	VIEW_OWNER,  /* also the secrets */
	VIEW_EXPORT, /* the secrets and the user, and nothing that depends on `now` */
};

/* Appends a JSON object. */
void state_write_lease(const struct lease *lease, enum lease_view view, int64_t now,
		       struct buf *out);
/* Appends a JSON array of those. */
void state_write_leases(const struct lease_list *leases, enum lease_view view, int64_t now,
			struct buf *out);
void state_export(const struct lease_state *state, struct buf *out);
/* Reads an export, and checks all of it. The caller frees `state` whatever the result. */
int state_import(const char *text, size_t len, struct lease_state *state, struct error *err);

/* Collects the keys that are leased or rest. Returns 1, with a message, if one occurs twice. */
int state_keys(const struct lease_state *state, struct keyset *keys, struct error *err);

struct pool_usage {
	int64_t free, resting; /* keys of the pool that are available, and in quarantine */
	int64_t leased;	       /* including keys that have since left the pool */
	int64_t expired;       /* leases */
};

struct pool_usage state_usage(const struct lease_state *state, const struct keyset *pool,
			      int64_t quarantine, int64_t now);

#endif
