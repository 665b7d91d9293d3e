/*
 * Distinguishes a first use from a lost store. An empty store in place of a lost one would give out
 * keys that are in use, and remove them from the fabric. It blocks. Any thread.
 */
#ifndef RIPSTOP_LEASE_CONTINUITY_H
#define RIPSTOP_LEASE_CONTINUITY_H

#include "lease/manager.h"

/* Call it before the store is opened. Fails if its file is missing and there are signs of one. */
int continuity_check_file(const struct lease_config *config, struct error *err);
/*
 * Call it under the fabric's lock, before a key goes out or the fabric changes. Fails if the fabric
 * or Slurm shows leases that the store has lost. `partitions` is NULL without OpenSM.
 */
int continuity_check(const struct lease_manager *manager, const struct partitions *partitions,
		     struct error *err);
/* Adds the keys that OpenSM's file and Slurm's running jobs show; -1 without memory. */
int continuity_live_keys(const struct lease_manager *manager, struct keyset *keys);

#endif
