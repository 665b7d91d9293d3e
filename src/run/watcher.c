/*
 * The watcher keeps the command's deadline, and passes each sign of life on to the agent.
 *
 * running   Signs of life move the deadline. So does time in which the command cannot be expected
 *           to give one: it or a descendant is stopped, or its output waits for a reader.
 * stalled   The deadline has passed, which is said once. The next sign of life ends this state.
 * signalled With --signal, the first stall signals all descendants. When the grace has passed,
 *           those that are left get SIGKILL, even if they have resumed.
 *
 * It ends with the command; after a signal, with the last descendant. The command never waits for
 * it, so it may crash at any point.
 */
#include "run/watcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/units.h"
#include "run/agent.h"
#include "run/beat_socket.h"
#include "run/output.h"
#include "run/say.h"
#include "run/touch.h"

/* So that the agent's deadline, on its coarser clock, has passed before ours. */
#define AGENT_LEAD 30
#define LONGEST_SLEEP 250
/* While there is no pidfd to wake us when the last process ends. */
#define SHORT_SLEEP 50
/* A sleep that overran by this much was a freeze of our cgroup, which the command shares. */
#define FREEZE 500
/* So was a whole turn that took this long. Its work may be slow on a busy node. */
#define LONGEST_TURN (4 * SECOND)
/* SIGKILL is sent again to what was forked meanwhile, but a process in a driver may never end. */
#define KILL_ROUNDS 20

struct watcher {
	const struct run_options *options;
	struct command *command;
	struct descendants descendants;
	struct output output;
	struct pulse pulse;
	int beat_socket;
	timer_t wake_up;
	bool has_wake_up;
	int64_t interval; /* between two looks at what gives no wake-up */

	struct agent_watch agent;
	int64_t awake_since;
	int64_t excused_since; /* 0 unless a descendant is stopped; INT64_MAX once that was said */
	bool stalled;
	uint64_t beats_at_stall;
	int64_t kill_at; /* 0 until the command has been signalled for a stall */
	int kill_rounds;
};

static void look_at_output(struct watcher *w)
{
	int64_t before = w->output.written;

	if (!w->options->on_output ||
	    !(output_look(&w->output) || (!w->stalled && output_is_blocked())))
		return;
	/* After our signal the counters also change because processes end, and then they fall. */
	if (!w->kill_at || (before >= 0 && w->output.written > before))
		pulse_activity(&w->pulse);
}

PRINTF_LIKE(2, 3) static void say(struct watcher *w, const char *format, ...)
{
	struct error message;
	va_list args;

	va_start(args, format);
	vsnprintf(message.text, sizeof message.text, format, args);
	va_end(args);
	look_at_output(w);
	say_without_blocking(w->options, &message);
	output_discard(&w->output);
}

static void tell_agent(struct watcher *w)
{
	if (agent_watch_keep(&w->agent, w->options, w->command, &w->pulse) < 0)
		say(w, "a stall will be reported here only: %s", ripstop_strerror(errno));
}

/* The agent sees for itself when the command is stopped, but knows nothing of its descendants. */
static void excuse_stops(struct watcher *w, int64_t now)
{
	pid_t stopped = w->command->stopped ? 0 : descendants_stopped(&w->descendants);

	if (w->command->stopped)
		w->awake_since = now;
	if (!stopped) {
		w->excused_since = 0;
		return;
	}
	/* Like a stop of the command, this begins an allowance anew. */
	pulse_beat(&w->pulse, RIPSTOP_NO_STEP, pulse_read(&w->pulse).allow);
	if (!w->excused_since)
		w->excused_since = now;
	if (now - w->excused_since > MAX(w->pulse.window, SECOND)) {
		w->excused_since = INT64_MAX;
		say(w, "process %d of %s is stopped; no stall is reported until it goes on or ends",
		    stopped, w->options->argv[0]);
	}
}

static int64_t deadline_of(struct watcher *w)
{
	struct pulse_reading last = pulse_read(&w->pulse);

	return MAX(last.beat, w->awake_since) + MAX(w->pulse.window, last.allow) + AGENT_LEAD;
}

/*
 * Scans of /proc are skipped while there are signs of life, and rare during a silence. But one
 * comes just before the agent's deadline, and one before ours.
 */
static void look(struct watcher *w, int64_t now)
{
	int64_t deadline = deadline_of(w), last_call = deadline - w->interval - 2 * AGENT_LEAD;
	int64_t rest = MAX(w->interval, w->pulse.window / 10);

	if (!w->stalled) {
		if (now >= deadline || (now >= last_call && w->descendants.scanned < last_call))
			descendants_scan(&w->descendants);
		else if (now - pulse_read(&w->pulse).beat > rest)
			descendants_refresh(&w->descendants, rest);
		excuse_stops(w, now);
	}
	look_at_output(w);
	if (w->options->on_output)
		output_release(&w->output);
}

static void on_stall(struct watcher *w, int64_t silence)
{
	const struct run_options *options = w->options;
	bool signal = options->signal && !w->kill_at;

	/* The agent must see what the command is doing before a signal changes that. */
	agent_watch_show(&w->agent);
	/* Speak first, so that the line is there when the caller sees the command end. */
	say(w, "%s has stalled: no sign of life for %s%s", options->argv[0],
	    units_format_duration(silence).text,
	    signal ? "; signalling it and its descendants" : "");
	if (!signal)
		return;
	descendants_scan(&w->descendants);
	command_update(w->command);
	descendants_signal(&w->descendants, options->signal);
	w->kill_at = clock_mono() + options->grace;
}

static void check_deadline(struct watcher *w, int64_t now)
{
	struct pulse_reading last;

	look(w, now);
	last = pulse_read(&w->pulse);
	if (w->stalled && last.count != w->beats_at_stall) {
		w->stalled = false;
		say(w, "%s has resumed", w->options->argv[0]);
	} else if (!w->stalled && now >= deadline_of(w)) {
		w->stalled = true;
		w->beats_at_stall = last.count;
		on_stall(w, now - last.beat);
	}
}

/* Returns whether anything is left to wait for. */
static bool check_grace(struct watcher *w, int64_t now)
{
	if (w->kill_rounds == KILL_ROUNDS || (!w->command->ended && now < w->kill_at))
		return !w->command->ended;
	/* A scan is needed only to be sure that none is left, and for the kill. */
	if (now < w->kill_at && descendants_signal(&w->descendants, 0))
		return true;
	descendants_scan(&w->descendants);
	if (!descendants_signal(&w->descendants, 0))
		return !w->command->ended;
	if (now < w->kill_at)
		return true;
	if (!w->kill_rounds++)
		say(w, "%s still ran %s after the signal; killing it and its descendants",
		    w->options->argv[0], units_format_duration(w->options->grace).text);
	command_update(w->command);
	descendants_signal(&w->descendants, SIGKILL);
	return true;
}

static int64_t sleep_time(struct watcher *w, int64_t now)
{
	int64_t sleep = MIN(w->interval, LONGEST_SLEEP);

	if (w->command->pidfd < 0 || w->kill_at)
		sleep = MIN(sleep, SHORT_SLEEP);
	return w->stalled || w->command->ended ? sleep : MAX(0, MIN(sleep, deadline_of(w) - now));
}

/*
 * A watcher that stayed stopped would hold the caller's pipes open, and the agent would take its
 * silence for the command's. So a timer continues it, unless the next turn sets that timer again.
 */
static void set_wake_up(const struct watcher *w)
{
	const struct itimerspec time = {.it_value.tv_nsec = (LONGEST_SLEEP + 50) * 1000000L};

	if (w->has_wake_up)
		timer_settime(w->wake_up, 0, &time, NULL);
}

static void wait_for_news(struct watcher *w)
{
	bool ended = w->command->ended;
	struct pollfd fds[] = {{ended ? -1 : w->command->pidfd, POLLIN, 0},
			       {w->beat_socket, POLLIN, 0},
			       {ended ? -1 : w->output.inotify, POLLIN, 0}};
	int64_t now = clock_mono(), sleep = sleep_time(w, now);
	/* Each look reads a file for each descendant, so steady output must not wake us at will. */
	int64_t rest = MIN(sleep, 5 + (int64_t)w->descendants.count);

	set_wake_up(w);
	if (poll(fds, COUNT(fds) - 1, (int)rest) == 0)
		poll(fds, COUNT(fds), (int)(sleep - rest));
	if (clock_mono() > now + sleep + FREEZE)
		w->awake_since = clock_mono();
	beat_socket_receive(w->beat_socket, &w->pulse);
}

static void supervise(struct watcher *w)
{
	int64_t now = clock_mono();

	for (bool going = true; going;) {
		int64_t before = now;

		wait_for_news(w);
		if ((now = clock_mono()) > before + LONGEST_TURN)
			w->awake_since = now;
		command_update(w->command);
		if (!w->command->ended) {
			tell_agent(w);
			check_deadline(w, now);
		}
		going = w->kill_at ? check_grace(w, now) : !w->command->ended;
	}
	/* The last output before the exit may still end a stall. */
	look_at_output(w);
	/* Their readers should not wait for the rest. */
	dup2(STDIN_FILENO, STDOUT_FILENO);
	dup2(STDIN_FILENO, STDERR_FILENO);
	agent_watch_end(&w->agent, w->command, w->kill_at);
}

static int open_sources(struct watcher *w, struct beat_socket_name *name, struct error *err)
{
	const struct run_options *options = w->options;

	if ((w->beat_socket = beat_socket_listen(name, err)) < 0 ||
	    (options->on_file && touch_follow(options->on_file, w->interval, &w->pulse, err) < 0))
		return -1;
	if (!options->on_output)
		dup2(STDIN_FILENO, STDOUT_FILENO); /* This is /dev/null, and lets the stream go. */
	else if (output_open(&w->output, &w->descendants, w->interval, err) < 0)
		say(w, "%s; %s", err->text,
		    w->output.written < 0 ? "no stall can be seen, so use --on beat or --on file:"
					  : "a write to any file now counts as output");
	return 0;
}

void watcher_run(const struct run_options *options, struct command *command, int ready)
{
	/* Static, since other threads use it until the process exits. */
	static struct watcher w;
	struct sigevent wake_up = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	struct beat_socket_name name = {""};
	struct error err;

	w = (struct watcher){
		.options = options,
		.command = command,
		.descendants.command = command,
		.output.inotify = -1,
		.pulse = {.lock = PTHREAD_MUTEX_INITIALIZER, .last.step = RIPSTOP_NO_STEP},
		.interval = MAX(10, MIN(options->period / 10, SECOND)),
	};
	/* A change to the file just before the deadline is seen just after it. */
	w.pulse.window =
		watch_window(options->period, options->drops) + (options->on_file ? w.interval : 0);
	w.has_wake_up = timer_create(CLOCK_MONOTONIC, &wake_up, &w.wake_up) == 0;
	command_open(command);
	if (open_sources(&w, &name, &err) < 0) {
		say_without_blocking(options, &err);
		return;
	}
	pulse_beat(&w.pulse, RIPSTOP_NO_STEP, options->startup);
	tell_agent(&w);
	w.awake_since = clock_mono();
	if (file_write_all(ready, &name, sizeof name) == 0)
		supervise(&w);
}
