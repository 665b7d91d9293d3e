/* The watch that the watcher holds at the agent, on the command's behalf. The watcher's thread. */
#ifndef RIPSTOP_RUN_AGENT_H
#define RIPSTOP_RUN_AGENT_H

#include "run/command.h"
#include "run/pulse.h"
#include "run/run.h"

/* Start it as {0}. */
struct agent_watch {
	struct ripstop_watch *watch;
	int64_t retry_at;
};

/*
 * Starts the watch and gives it to `pulse`, unless it runs or the last try was a moment ago. Fails
 * with errno only if the very first try does.
 */
int agent_watch_keep(struct agent_watch *agent, const struct run_options *options,
		     const struct command *command, struct pulse *pulse);
/* Has the agent look at the command now, and waits for that. */
void agent_watch_show(const struct agent_watch *agent);
/* For when the command has ended. `by_us` means that the watcher has signalled it for a stall. */
void agent_watch_end(const struct agent_watch *agent, const struct command *command, bool by_us);

#endif
