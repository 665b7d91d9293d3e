/*
 * The watcher's main loop: it sleeps until something may have happened, and updates the monitor.
 * The command never waits for the watcher, so the watcher may crash at any point.
 */
#include "run/watcher.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/file.h"
#include "run/beat_socket.h"
#include "run/monitor.h"
#include "run/say.h"

#define LONGEST_SLEEP 250
/* Used while no pidfd can wake the watcher when the last process ends. */
#define SHORT_SLEEP 50
/* If a sleep overruns by this much, our cgroup was frozen, and the command with it. */
#define FREEZE 500
/* The same for a whole turn of the loop. It is longer, since a busy node slows the turn's work. */
#define LONGEST_TURN (4 * SECOND)

struct watcher {
	struct monitor monitor;
	int beat_socket;
	timer_t wake_up;
	bool has_wake_up;
};

static int64_t sleep_time(struct monitor *m, int64_t now)
{
	int64_t sleep = MIN(m->interval, LONGEST_SLEEP);

	if (m->command->pidfd < 0 || m->kill_at)
		sleep = MIN(sleep, SHORT_SLEEP);
	if (m->stalled || m->command->ended || m->options->trace)
		return sleep;
	return MAX(0, MIN(sleep, monitor_deadline(m) - now));
}

/*
 * A stopped watcher would keep the caller's pipes open, and the agent would blame the command for
 * its silence. So a timer sends it SIGCONT, unless the next turn sets that timer again in time.
 */
static void set_wake_up(const struct watcher *w)
{
	const struct itimerspec time = {.it_value.tv_nsec = (LONGEST_SLEEP + 50) * 1000000L};

	if (w->has_wake_up)
		timer_settime(w->wake_up, 0, &time, NULL);
}

static void wait_for_events(struct watcher *w)
{
	struct monitor *m = &w->monitor;
	bool ended = m->command->ended;
	struct pollfd fds[] = {{ended ? -1 : m->command->pidfd, POLLIN, 0},
			       {w->beat_socket, POLLIN, 0},
			       {ended ? -1 : m->output.inotify, POLLIN, 0}};
	int64_t now = clock_mono(), sleep = sleep_time(m, now);
	/*
	 * Each turn reads a file for each descendant, so output cannot end the sleep before this.
	 */
	int64_t least = MIN(sleep, 5 + (int64_t)m->descendants.count);

	set_wake_up(w);
	if (poll(fds, COUNT(fds) - 1, (int)least) == 0)
		poll(fds, COUNT(fds), (int)(sleep - least));
	if (clock_mono() > now + sleep + FREEZE)
		m->awake_since = clock_mono();
	beat_socket_receive(w->beat_socket, &m->heartbeat);
}

static void supervise(struct watcher *w)
{
	int64_t now = clock_mono();

	do {
		int64_t before = now;

		wait_for_events(w);
		if ((now = clock_mono()) > before + LONGEST_TURN)
			w->monitor.awake_since = now;
	} while (monitor_update(&w->monitor, now));
	monitor_finish(&w->monitor);
}

void watcher_run(const struct run_options *options, struct command *command, int ready)
{
	/* Static, since other threads use it until the process exits. */
	static struct watcher w;
	struct sigevent wake_up = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	struct beat_socket_name name = {""};
	struct error err;

	w.has_wake_up = timer_create(CLOCK_MONOTONIC, &wake_up, &w.wake_up) == 0;
	command_open(command);
	if ((w.beat_socket = beat_socket_listen(&name, &err)) < 0 ||
	    monitor_start(&w.monitor, options, command, &err) < 0)
		say_without_blocking(options, err.text);
	else if (file_write_all(ready, &name, sizeof name) == 0)
		supervise(&w);
}
