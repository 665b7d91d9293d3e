/*
 * Tells a first use from a store that was lost. An empty store in place of a lost one would give
 * out keys that are live, and take them off the fabric. It blocks. Any thread.
 */
#ifndef RIPSTOP_LEASE_CONTINUITY_H
#define RIPSTOP_LEASE_CONTINUITY_H

#include "lease/manager.h"

/* Before the store is opened, and so made: fails if its file is missing and has left a trace. */
int continuity_check_file(const struct lease_config *config, struct error *err);
/*
 * Before a key goes out or the fabric changes, under the fabric's lock: fails if the store knows
 * less than the fabric or Slurm do. `partitions` is NULL without OpenSM.
 */
int continuity_check(const struct lease_manager *manager, const struct partitions *partitions,
		     struct error *err);
/* Adds the keys that OpenSM's file and Slurm's running jobs show; -1 without memory. */
int continuity_live_keys(const struct lease_manager *manager, struct keyset *keys);

#endif
