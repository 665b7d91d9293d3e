/*
 * A job that a test controls: one call of libripstop for each line of standard input, and one
 * line of answer. Watches are known by the numbers that "start" gives them.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <ripstop.h>

#include "base/compat.h"

#if !__GLIBC_PREREQ(2, 32)
#define NAME(code) [code] = #code
static const char *strerrorname_np(int code)
{
	static const char *const names[EHWPOISON + 1] = {
		NAME(EAGAIN), NAME(EBUSY),  NAME(ECONNREFUSED), NAME(EDQUOT), NAME(EEXIST),
		NAME(EINVAL), NAME(EMFILE), NAME(ENOENT),	NAME(EPROTO), NAME(ETIMEDOUT),
	};

	return names[code] ? names[code] : strerror(code);
}
#endif

#define THREADS 8

static struct ripstop_watch *watches[2 * RIPSTOP_WATCHES_MAX];
static int count;
static struct ripstop_watch *_Atomic fed;
static atomic_int failures;

static unsigned long long number(void)
{
	const char *word = strtok(NULL, " \n");

	return word ? strtoull(word, NULL, 10) : 0;
}

static struct ripstop_watch *watch(void)
{
	return watches[number()];
}

static void start(void)
{
	const char *id = strtok(NULL, " \n");
	unsigned period = number(), drops = number(), range = number();

	watches[count] = ripstop_watch_start_range(id, period, drops, range);
	printf("%d %s", count, watches[count] ? "ok" : strerrorname_np(errno));
	count++;
}

static void feed(int signal)
{
	ripstop_beat(fed);
}

/* Beats from a signal handler, while the main thread waits for its next line. */
static void feed_by_timer(struct ripstop_watch *w, long microseconds)
{
	fed = w;
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = feed, .sa_flags = SA_RESTART}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void print_alerts(void)
{
	struct pollfd readable = {.fd = ripstop_alert_fd(), .events = POLLIN};
	struct ripstop_alert alert;

	printf("%s", readable.fd < 0 ? strerrorname_np(errno) : "ok");
	while (poll(&readable, 1, 0) > 0 && ripstop_alert_read(&alert))
		printf(" %" PRIu32 ":%s:%" PRId64 ":%" PRIu32, alert.kind, alert.id, alert.rank,
		       alert.own);
}

/* The child reads the commands until its "exit". */
static void hand_over_to_child(void)
{
	pid_t child = fork();

	if (child)
		waitpid(child, NULL, 0);
	printf("%d", getpid());
}

static struct ripstop_watch *start_patiently(const char *id)
{
	struct ripstop_watch *w;

	while (!(w = ripstop_watch_start(id, 600000, 0)) && errno == ETIMEDOUT)
		continue;
	failures += !w;
	return w;
}

static void *churn(void *unused)
{
	for (unsigned i = 0; i < 50; i++) {
		struct ripstop_watch *w = start_patiently("brief");

		ripstop_progress(w, i);
		ripstop_watch_stop(w);
		ripstop_beat(w);
	}
	return start_patiently("kept");
}

/* Threads start and stop watches, while this one forks children that do too. */
static void storm(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, churn, NULL);
	for (int i = 0, status; i < 10; i++) {
		if (!fork())
			_exit(ripstop_watch_stop_all());
		failures += wait(&status) < 0 || status != 0;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%d", failures);
}

static void run_command(const char *verb)
{
	struct ripstop_watch *w;

	if (!strcmp(verb, "start")) {
		start();
	} else if (!strcmp(verb, "beat")) {
		ripstop_beat(watch());
	} else if (!strcmp(verb, "progress")) {
		w = watch();
		ripstop_progress(w, number());
	} else if (!strcmp(verb, "allow")) {
		w = watch();
		ripstop_allow(w, number());
	} else if (!strcmp(verb, "feed")) {
		w = watch();
		feed_by_timer(w, (long)number() * 1000);
	} else if (!strcmp(verb, "stop")) {
		ripstop_watch_stop(watch());
	} else if (!strcmp(verb, "stop-id")) {
		printf("%d", ripstop_watch_stop_id(strtok(NULL, " \n")));
	} else if (!strcmp(verb, "stop-all")) {
		printf("%d", ripstop_watch_stop_all());
	} else if (!strcmp(verb, "alerts")) {
		print_alerts();
	} else if (!strcmp(verb, "fork")) {
		hand_over_to_child();
	} else if (!strcmp(verb, "storm")) {
		storm();
	} else if (!strcmp(verb, "close-all")) {
		closefrom(STDERR_FILENO + 1);
	} else {
		_exit(strcmp(verb, "exit") != 0);
	}
}

static double milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* It waits in poll, since ThreadSanitizer holds signals back while a thread is in fgets. */
static char *next_line(char *line, int size)
{
	while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1) < 0 &&
	       errno == EINTR)
		continue;
	return fgets(line, size, stdin);
}

int main(void)
{
	char line[1024];

	setvbuf(stdin, NULL, _IONBF, 0);
	while (next_line(line, sizeof line)) {
		double before = milliseconds();

		run_command(strtok(line, " \n"));
		printf("|%.1f\n", milliseconds() - before);
		fflush(stdout);
	}
	return 0;
}
