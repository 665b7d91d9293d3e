/* The node agent, as its program sees it. Main thread. */
#ifndef RIPSTOP_AGENT_AGENT_H
#define RIPSTOP_AGENT_AGENT_H

#include "agent/config.h"

/*
 * Loads the config, and checks that the agent could start with it. It binds, locks and writes
 * nothing, so it may run beside an agent. A failure leaves nothing to free.
 */
int agent_check_config(struct config *config, const struct config_flags *flags, struct error *err);

/* Starts the agent, and runs it until SIGTERM or SIGINT. */
int agent_run(const struct config_flags *flags, struct error *err);

#endif
