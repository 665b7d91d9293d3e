/*
 * Preloaded into a program, this fails its Nth call of one kind. A test counts N up from 1 until
 * the shim no longer fires. Use it on harness.RELEASE, since the sanitizers bring their own malloc.
 *
 *   FAIL_KIND    alloc   malloc, calloc, realloc: ENOMEM
 *                write   write, pwrite, writev, ftruncate on regular files but the three standard
 *                        streams: ENOSPC
 *                sync    fsync, fdatasync: EIO
 *                rename  rename, renameat, link: ENOSPC
 *   FAIL_AT      N; or "input", which spares a start of the program for each N: main runs in a
 * child for each number on standard input, with its output in the files FAIL_REPORT.out and
 * FAIL_REPORT.err, and then its wait status is printed FAIL_HOW     once (the default); onward,
 * which fails every later call too, as a full disk does; or kill, which is a crash just before the
 * call FAIL_REPORT  a file that is created when the shim fires FAIL_WHILE   if set, calls count and
 * fail only while this file exists: for daemons
 *
 * Counting starts at main, and the program's children are not affected.
 */
#undef _FILE_OFFSET_BITS /* both pwrite and pwrite64 are defined here */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int main_fn(int argc, char **argv, char **env);
typedef int start_fn(main_fn *, int, char **, void *, void *, void *, void *);

start_fn __libc_start_main;
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static struct {
	main_fn *main;
	const char *kind, *how, *report, *gate;
	long at;
	atomic_long calls;
} plan;

static void redirect(int stream, const char *path, const char *suffix, int flags)
{
	char name[4096];
	int fd;

	snprintf(name, sizeof name, "%s%s", path, suffix);
	if ((fd = open(name, flags, 0644)) < 0 || dup2(fd, stream) < 0)
		abort();
	close(fd);
}

/* Returns only in a child, with its N. The test sends one number at a time. */
static long next_from_input(void)
{
	char line[32] = "";
	int status;

	while (read(STDIN_FILENO, line, sizeof line - 1) > 0) {
		pid_t child = fork();

		if (child == 0) {
			redirect(STDIN_FILENO, "/dev/null", "", O_RDONLY);
			redirect(STDOUT_FILENO, plan.report, ".out", O_WRONLY | O_CREAT | O_TRUNC);
			redirect(STDERR_FILENO, plan.report, ".err", O_WRONLY | O_CREAT | O_TRUNC);
			return strtol(line, NULL, 10);
		}
		if (child < 0 || waitpid(child, &status, 0) < 0)
			abort();
		dprintf(STDOUT_FILENO, "%d\n", status);
	}
	_exit(0);
}

static int planned_main(int argc, char **argv, char **env)
{
	const char *at = getenv("FAIL_AT"), *how = getenv("FAIL_HOW");

	unsetenv("LD_PRELOAD");
	plan.at = at ? strtol(at, NULL, 10) : 1;
	plan.how = how ? how : "once";
	plan.report = getenv("FAIL_REPORT");
	plan.gate = getenv("FAIL_WHILE");
	if (at && strcmp(at, "input") == 0)
		plan.at = next_from_input();
	plan.kind = getenv("FAIL_KIND");
	return plan.main(argc, argv, environ);
}

/* The libraries' constructors run before main, and what they do without memory is not ours. */
int __libc_start_main(main_fn *real_main, int argc, char **argv, void *init, void *fini,
		      void *loader_fini, void *stack)
{
	start_fn *start = (start_fn *)dlsym(RTLD_NEXT, "__libc_start_main");

	plan.main = real_main;
	return start(planned_main, argc, argv, init, fini, loader_fini, stack);
}

static bool fails(const char *kind, int error)
{
	int saved = errno;
	long call;

	if (!plan.kind || strcmp(plan.kind, kind) != 0 ||
	    (plan.gate && access(plan.gate, F_OK) < 0)) {
		errno = saved;
		return false;
	}
	call = ++plan.calls;
	if (call < plan.at || (call > plan.at && strcmp(plan.how, "onward") != 0))
		return false;
	if (plan.report)
		close(open(plan.report, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
	if (strcmp(plan.how, "kill") == 0)
		raise(SIGKILL);
	errno = error;
	return true;
}

/* A file without a name is in memory, as a child's input is. */
static bool write_fails(int fd)
{
	struct stat st;

	return fd > STDERR_FILENO && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_nlink &&
	       fails("write", ENOSPC);
}

void *malloc(size_t size)
{
	return fails("alloc", ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails("alloc", ENOMEM) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return size && fails("alloc", ENOMEM) ? NULL : __libc_realloc(ptr, size);
}

ssize_t write(int fd, const void *buf, size_t n)
{
	return write_fails(fd) ? -1 : syscall(SYS_write, fd, buf, n);
}

ssize_t writev(int fd, const struct iovec *iovec, int count)
{
	return write_fails(fd) ? -1 : syscall(SYS_writev, fd, iovec, count);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	return write_fails(fd) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
	return pwrite64(fd, buf, n, offset);
}

int ftruncate64(int fd, off64_t length)
{
	return write_fails(fd) ? -1 : (int)syscall(SYS_ftruncate, fd, length);
}

int ftruncate(int fd, off_t length)
{
	return ftruncate64(fd, length);
}

int fsync(int fd)
{
	return fails("sync", EIO) ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
	return fails("sync", EIO) ? -1 : (int)syscall(SYS_fdatasync, fildes);
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
	return fails("rename", ENOSPC) ? -1
				       : (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0);
}

int rename(const char *old, const char *new)
{
	return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int link(const char *from, const char *to)
{
	return fails("rename", ENOSPC) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}
