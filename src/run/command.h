/* The command's process, as seen by the watcher, which is not its parent. One thread. */
#ifndef RIPSTOP_RUN_COMMAND_H
#define RIPSTOP_RUN_COMMAND_H

#include "watch/proc.h"

struct command {
	pid_t pid;
	int64_t started; /* see struct proc_stat */
	bool in_proc;	 /* false if /proc is missing, or is that of another pid namespace */
	bool below_init; /* see init.h */
	int pidfd;	 /* readable once it has ended; -1 before Linux 5.3 */

	bool stopped; /* by a signal or a debugger */
	bool ended;
	bool has_status;
	int status; /* as from wait, or 0 */
};

/* Call it in the process that will become the command. */
struct command command_of_self(bool below_init);
/* Call it in the watcher, while the command waits for it. */
void command_open(struct command *command);
void command_update(struct command *command);

#endif
