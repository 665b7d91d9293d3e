/* The site's own program, for fabrics and managers other than OpenSM. Blocks; any thread. */
#ifndef RIPSTOP_LEASE_HOOK_H
#define RIPSTOP_LEASE_HOOK_H

#include "lease/config.h"

enum hook_action { HOOK_GRANT, HOOK_REVOKE, HOOK_RENEW };

/* Runs it with the action as its last argument, and the leases, without secrets, on its input. */
int hook_run(const struct lease_config *config, enum hook_action action,
	     const struct lease_list *leases, const atomic_bool *cancel, struct error *err);

#endif
