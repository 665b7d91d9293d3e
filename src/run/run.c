/*
 * This process starts the watcher and then becomes the command, by exec. The command therefore
 * keeps the process id, group, session, descriptors and signal settings that the caller gave it.
 * Whatever fails before the exec, the command still runs.
 *
 * The watcher is a grandchild whose parent has exited, so the command's wait() never returns it. It
 * has its own session, so signals to the job's group or from the job's terminal do not reach it.
 */
#include "run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/compat.h"
#include "base/units.h"
#include "run/beat_socket.h"
#include "run/descendants.h"
#include "run/init.h"
#include "run/trace_setup.h"
#include "run/watcher.h"

/* The watcher starts in milliseconds. This limit is for one that hangs before it is ready. */
#define LONGEST_START (10 * SECOND)

int run_parse_signal(const char *text, int *signal, struct error *err)
{
	const char *name = strncasecmp(text, "SIG", 3) ? text : text + 3;
	int64_t number = 0;

	for (int i = 1; i < NSIG; i++)
		if (sigabbrev_np(i) && !strcasecmp(name, sigabbrev_np(i)))
			number = i;
	if (!number && units_integer(text, 1, NSIG - 1, &number, NULL) < 0)
		return error_set(err, "expected a signal such as TERM, USR1 or 9, and saw '%.40s'",
				 text);
	*signal = (int)number;
	return 0;
}

/* Keeps our descriptors from taking the numbers of closed streams. The exec closes them again. */
static void fill_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)!open("/dev/null", O_RDWR | O_CLOEXEC);
}

/* A scheduler signals every process of a job, and the watcher must outlast the command. */
static void block_signals(void)
{
	static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
	sigset_t all;

	sigfillset(&all);
	for (size_t i = 0; i < COUNT(faults); i++)
		sigdelset(&all, faults[i]);
	sigprocmask(SIG_SETMASK, &all, NULL);
}

static _Noreturn void become_watcher(const struct run_options *options, struct command *command,
				     int ready)
{
	block_signals();
	setsid();
	if (fork() != 0)
		_exit(0);
	/*
	 * Close the caller's descriptors, which may be locks or pipes, except the output streams.
	 */
	dup2(ready, STDERR_FILENO + 1);
	closefrom(STDERR_FILENO + 2);
	close(STDIN_FILENO);
	fill_standard_streams();
	watcher_run(options, command, STDERR_FILENO + 1);
	_exit(0);
}

static void fork_watcher(const struct run_options *options, struct command *command, int ready)
{
	int subreaper = 0;
	pid_t child;

	/* A subreaper would adopt the watcher, and the command would inherit it as a child. */
	prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	if ((child = fork()) == 0)
		become_watcher(options, command, ready);
	if (child > 0)
		waitpid(child, NULL, 0);
	prctl(PR_SET_CHILD_SUBREAPER, subreaper);
}

/* The watcher says that it is ready by sending the name of its socket for `ripstop beat`. */
static int start_watcher(const struct run_options *options, const int ready[2], bool below_init)
{
	struct command command = command_of_self(below_init);
	struct beat_socket_name name;

	fork_watcher(options, &command, ready[1]);
	close(ready[1]);
	descendants_mark(&command);
	if (poll(&(struct pollfd){.fd = ready[0], .events = POLLIN}, 1, LONGEST_START) <= 0 ||
	    read(ready[0], &name, sizeof name) != sizeof name)
		return -1;
	return options->trace ? 0 : setenv(BEAT_SOCKET_VARIABLE, name.text, 1);
}

int run_command(const struct run_options *options)
{
	enum trace_mode mode = TRACE_OFF;
	bool is_init = getpid() == 1;
	int ready[2] = {-1, -1}, status;
	struct error err;

	fill_standard_streams();
	(void)!pipe2(ready, O_CLOEXEC);
	if (is_init && (status = init_fork(ready, &err)) != INIT_CHILD) {
		if (status >= 0)
			return status;
		options->say("%s", err.text);
		return RUN_FAILED;
	}
	if (options->trace && (mode = trace_setup(options, &err)) == TRACE_OFF)
		options->say("tracing is off: %s", err.text);
	else if (mode == TRACE_ONLY)
		options->say(
			"the ranks are traced, but only the agent's socket for watches is here, so "
			"no answer is printed%s; use ripstop explain on the node",
			options->signal ? " and no signal is sent" : "");
	else if (ready[0] < 0 || start_watcher(options, ready, is_init) < 0)
		options->say("%s runs unwatched: the watcher did not start; check the limits on "
			     "processes and open files",
			     options->argv[0]);
	execvp(options->argv[0], options->argv);
	status = errno == ENOENT ? RUN_NOT_FOUND : RUN_CANNOT_EXECUTE;
	options->say("cannot run %s: %s", options->argv[0], strerror(errno));
	return status;
}
