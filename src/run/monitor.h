/*
 * Keeps the deadline of the command under ripstop run, and passes each sign of life on to the
 * agent. The watcher's main thread. The command is in one of these states:
 *
 * running    Each sign of life moves the deadline. So does time in which the command cannot give
 *            one, because it or a descendant is stopped, or its output waits for a reader.
 * stalled    The deadline has passed, which is reported once. A sign of life ends this state.
 * signalled  With --signal, the first stall signals all descendants. After the grace period, those
 *            that are left get SIGKILL, even if they have resumed.
 *
 * With --trace, the command has no deadline and no watch. It counts as stalled when a rank does.
 */
#ifndef RIPSTOP_RUN_MONITOR_H
#define RIPSTOP_RUN_MONITOR_H

#include "run/agent.h"
#include "run/output.h"
#include "run/ranks.h"

struct monitor {
	const struct run_options *options;
	struct command *command;
	struct descendants descendants;
	struct output output;
	struct heartbeat heartbeat;
	struct agent_watch agent;
	struct ranks ranks;
	int64_t interval; /* between two polls of what cannot wake the watcher */

	int64_t awake_since;   /* time before this does not count against the deadline */
	int64_t stopped_since; /* 0 unless a descendant is stopped; INT64_MAX once reported */
	bool stalled;
	uint64_t beats_at_stall;
	int64_t kill_at; /* 0 until the command has been signalled for a stall */
	int kill_rounds;
};

/* Starts to follow the signs of life. Threads use `m` from now until the process exits. */
int monitor_start(struct monitor *m, const struct run_options *options, struct command *command,
		  struct error *err);
int64_t monitor_deadline(struct monitor *m);
/* Does what is due. Returns false once the command has ended; after a signal, all descendants. */
bool monitor_update(struct monitor *m, int64_t now);
/* Closes the output streams, and ends the agent's watch. */
void monitor_finish(struct monitor *m);

#endif
