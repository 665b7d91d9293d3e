/* The watch that the watcher holds at the agent, on the command's behalf. The watcher's thread. */
#ifndef RIPSTOP_RUN_AGENT_H
#define RIPSTOP_RUN_AGENT_H

#include "run/command.h"
#include "run/heartbeat.h"
#include "run/run.h"

/* Initialise it with {0}. */
struct agent_watch {
	struct ripstop_watch *watch;
	int64_t retry_at;
};

/*
 * Starts the watch and connects it to `heartbeat`, unless it is running or was tried a moment ago.
 * Only the first try reports a failure, by -1 and errno.
 */
int agent_watch_ensure(struct agent_watch *agent, const struct run_options *options,
		       const struct command *command, struct heartbeat *heartbeat);
/* Asks the agent to review the command now, and waits until it has. */
void agent_watch_review(const struct agent_watch *agent);
/* Call it when the command has ended. `by_us` means that it was signalled for a stall. */
void agent_watch_end(const struct agent_watch *agent, const struct command *command, bool by_us);

#endif
