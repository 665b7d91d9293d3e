#include "run/init.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "run/run.h"

static bool has_terminal(void)
{
	int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);

	file_close(terminal);
	return terminal >= 0;
}

/* The terminal signals our whole group, including the child. Only a hangup goes to us alone. */
static bool is_for_child(const siginfo_t *info)
{
	return info->si_signo != SIGCHLD &&
	       (info->si_code != SI_KERNEL || info->si_signo == SIGHUP);
}

/* Leaves the child as a zombie, so that the watcher can read its exit status. */
static int wait_for(pid_t child, const sigset_t *signals)
{
	for (;;) {
		siginfo_t info = {0};

		waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
		if (info.si_pid == child)
			return info.si_status + (info.si_code == CLD_EXITED ? 0 : RUN_SIGNALLED);
		if (info.si_pid)
			waitpid(info.si_pid, NULL, 0);
		else if (sigwaitinfo(signals, &info) > 0 && is_for_child(&info))
			kill(child, info.si_signo);
	}
}

int init_fork(const int watcher_pipe[2], struct error *err)
{
	struct sigaction sigchld;
	sigset_t all, mask;
	char rest[64];
	pid_t child;
	int status;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	/* If SIGCHLD were ignored, the kernel would discard the exit status. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &sigchld);
	if ((child = fork()) < 0)
		return error_errno(err, "cannot start a process for the command");
	if (child == 0) {
		/* In its own group, the child gets a signal to our group only once, from us. */
		if (!has_terminal())
			setpgid(0, 0);
		sigaction(SIGCHLD, &sigchld, NULL);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		return INIT_CHILD;
	}
	file_close(watcher_pipe[1]);
	status = wait_for(child, &all);
	while (read(watcher_pipe[0], rest, sizeof rest) > 0)
		continue;
	return status;
}
