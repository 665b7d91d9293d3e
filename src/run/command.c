#include "run/command.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "watch/exits.h"

struct command command_of_self(bool below_init)
{
	struct command command = {.pid = getpid(), .below_init = below_init, .pidfd = -1};
	struct proc_stat stat = {0};
	char self[16] = "";

	command.in_proc = readlink("/proc/self", self, sizeof self - 1) > 0 &&
			  strtol(self, NULL, 10) == command.pid &&
			  proc_stat("", command.pid, &stat) == 0;
	command.started = stat.started;
	return command;
}

void command_open(struct command *command)
{
	command->pidfd = (int)syscall(SYS_pidfd_open, command->pid, 0);
}

/*
 * /proc shows the exit status from the start of the exit until the parent has waited. After that,
 * only the pidfd has it, and only since Linux 6.15.
 */
static void read_status(struct command *command)
{
	int status = exit_status_of(command->pidfd);

	if (status < 0)
		return;
	command->has_status = true;
	command->status = status;
}

void command_update(struct command *command)
{
	struct proc_stat stat = {0};
	bool ended = poll(&(struct pollfd){.fd = command->pidfd, .events = POLLIN}, 1, 0) > 0;
	bool listed = command->in_proc && proc_stat("", command->pid, &stat) == 0;

	if (command->ended)
		return;
	if (listed && stat.started == command->started) {
		command->stopped = stat.state == 'T' || stat.state == 't';
		command->has_status = stat.exiting;
		command->status = stat.exiting ? stat.exit_status : 0;
		/* A process whose main thread has exited shows as a zombie while others run. */
		ended |= stat.state == 'Z' && stat.threads <= 1;
	} else {
		ended |= listed || (kill(command->pid, 0) < 0 && errno == ESRCH);
	}
	if ((command->ended = ended))
		read_status(command);
}
