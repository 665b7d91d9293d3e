/*
 * Preloaded: SIGKILL does not reach a process group, and a child does not end with its parent. That
 * is how a helper in a hung driver looks from outside.
 */
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int kill(pid_t pid, int sig)
{
	return pid < 0 && sig == SIGKILL ? 0 : (int)syscall(SYS_kill, pid, sig);
}

int prctl(int option, ...)
{
	unsigned long values[4];
	va_list args;

	va_start(args, option);
	for (int i = 0; i < 4; i++)
		values[i] = va_arg(args, unsigned long);
	va_end(args);
	if (option == PR_SET_PDEATHSIG)
		return 0;
	return (int)syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]);
}
