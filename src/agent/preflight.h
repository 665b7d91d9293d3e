/* Loads the config, and checks that the agent could start with it. It reads files. Any thread. */
#ifndef RIPSTOP_AGENT_PREFLIGHT_H
#define RIPSTOP_AGENT_PREFLIGHT_H

#include "agent/config.h"

struct part_type;

/* `parts` ends with NULL. A failure leaves nothing to free. */
int preflight_load(struct config *config, const struct config_flags *flags,
		   const struct part_type *const *parts, struct error *err);
/* Loads and checks. It binds, locks and writes nothing, so it may run beside an agent. */
int preflight_check(struct config *config, const struct config_flags *flags,
		    const struct part_type *const *parts, struct error *err);

#endif
