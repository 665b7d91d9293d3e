/*
 * Keeps the store and the fabric in step. The store changes first and the fabric follows, under one
 * lock, so that the fabric gets the changes in order and can always be rebuilt from the store.
 * Results are as in allocator.h. Any thread, one at a time for each manager.
 */
#ifndef RIPSTOP_LEASE_MANAGER_H
#define RIPSTOP_LEASE_MANAGER_H

#include "lease/allocator.h"
#include "lease/opensm.h"

struct lease_manager {
	const struct lease_config *config;
	struct allocator allocator;
	const atomic_bool *cancel;
	lease_warn *warn;
	struct error warning; /* the last warning about the GUID file */
};

/*
 * `config` must outlive it. Setting `cancel`, which may be NULL, ends any wait. It fails rather
 * than make a new store in place of a lost one.
 */
struct lease_manager *lease_manager_create(const struct lease_config *config,
					   const atomic_bool *cancel, lease_warn *warn,
					   struct error *err);
/*
 * Fills a new or empty store with `state`, which may be empty, without checking for a lost store.
 * Keys that OpenSM's file or Slurm shows in use, and that `state` lacks, draw a warning and are
 * added as resting, so that they go out last. The fabric is not updated.
 */
struct lease_manager *lease_manager_restore(const struct lease_config *config,
					    struct lease_state *state, int64_t now,
					    lease_warn *warn, struct error *err);
void lease_manager_destroy(struct lease_manager *manager);

/* If the fabric does not accept a new lease, the lease is released again. */
int lease_manager_acquire(struct lease_manager *manager, const struct lease_request *request,
			  int64_t now, struct lease *lease, struct error *err);
int lease_manager_renew(struct lease_manager *manager, const char *owner, int64_t now,
			struct lease *lease, struct error *err);
/* The lease is released even if the fabric then fails, which the message says. */
int lease_manager_release(struct lease_manager *manager, const char *owner,
			  const struct lease *seen, int64_t now, struct error *err);

enum sync_depth {
	SYNC_FILE, /* only OpenSM's file, which costs little when nothing has changed */
	SYNC_ALL,  /* also tell the hook of all live keys */
};

int lease_manager_sync(struct lease_manager *manager, enum sync_depth depth, struct error *err);

#endif
