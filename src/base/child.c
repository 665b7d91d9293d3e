#include "base/child.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"

enum { FIRST_PAUSE_US = 50, LONGEST_PAUSE_US = 5000 };

/* It polls, because RHEL 8's kernel has no pidfd, and the process may not own SIGCHLD. */
bool child_wait(pid_t pid, int64_t timeout, int *status)
{
	int64_t deadline = clock_mono() + timeout;

	for (unsigned pause = FIRST_PAUSE_US;; pause = MIN(pause * 3 / 2, LONGEST_PAUSE_US)) {
		pid_t ended = waitpid(pid, status, WNOHANG);

		if (ended < 0 && status)
			*status = -1;
		if (ended || clock_mono() >= deadline)
			return ended != 0;
		usleep(pause);
	}
}

int child_detach(int fd, bool close_others)
{
	int kept = STDERR_FILENO + 1, null;

	if (!close_others)
		kept = fcntl(fd, F_DUPFD_CLOEXEC, kept);
	else if (dup2(fd, kept) < 0 || fcntl(kept, F_SETFD, FD_CLOEXEC) < 0)
		return -1;
	else
		closefrom(kept + 1);
	null = open("/dev/null", O_RDWR);
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (dup2(null, stream) < 0)
			close(stream);
	if (null > STDERR_FILENO)
		close(null);
	return kept;
}
