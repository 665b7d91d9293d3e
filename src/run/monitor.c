#include "run/monitor.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/units.h"
#include "run/file_poll.h"
#include "run/say.h"

/* Our deadline is this much later than the agent's, so that the agent sees the stall first. */
#define AGENT_LEAD 30
/* SIGKILL is repeated for processes forked meanwhile. One that is stuck in a driver never ends. */
#define KILL_ROUNDS 20

static void check_output(struct monitor *m)
{
	int64_t before = m->output.written;

	if (!m->options->on_output ||
	    !(output_check(&m->output) || (!m->stalled && output_is_blocked())))
		return;
	/* After our signal, processes that end lower the counters. Only a rise is then output. */
	if (!m->kill_at || (before >= 0 && m->output.written > before))
		heartbeat_activity(&m->heartbeat);
}

PRINTF_LIKE(2, 3) static void say(struct monitor *m, const char *format, ...)
{
	struct error message;
	va_list args;

	va_start(args, format);
	vsnprintf(message.text, sizeof message.text, format, args);
	va_end(args);
	check_output(m);
	say_without_blocking(m->options, message.text);
	output_discard(&m->output);
}

static void tell_agent(struct monitor *m)
{
	if (agent_watch_ensure(&m->agent, m->options, m->command, &m->heartbeat) < 0)
		say(m, "a stall will be reported here only: %s", ripstop_strerror(errno));
}

/* The agent sees when the command is stopped, but not when one of its descendants is. */
static void allow_for_stops(struct monitor *m, int64_t now)
{
	pid_t stopped = m->command->stopped ? 0 : descendants_stopped(&m->descendants);

	if (m->command->stopped)
		m->awake_since = now;
	if (!stopped) {
		m->stopped_since = 0;
		return;
	}
	/* As when the command itself is stopped, any allowance starts again. */
	heartbeat_beat(&m->heartbeat, RIPSTOP_NO_STEP, heartbeat_read(&m->heartbeat).allow);
	if (!m->stopped_since)
		m->stopped_since = now;
	if (now - m->stopped_since > MAX(m->heartbeat.window, SECOND)) {
		m->stopped_since = INT64_MAX;
		say(m, "process %d of %s is stopped; no stall is reported until it goes on or ends",
		    stopped, m->options->argv[0]);
	}
}

int64_t monitor_deadline(struct monitor *m)
{
	struct heartbeat_reading last = heartbeat_read(&m->heartbeat);

	return MAX(last.beat, m->awake_since) + MAX(m->heartbeat.window, last.allow) + AGENT_LEAD;
}

/*
 * /proc is not scanned while there are signs of life, and only rarely during a silence. But it is
 * always scanned just before the agent's deadline, and again before ours.
 */
static void check_signs(struct monitor *m, int64_t now)
{
	int64_t deadline = monitor_deadline(m), last_scan = deadline - m->interval - 2 * AGENT_LEAD;
	int64_t scan_interval = MAX(m->interval, m->heartbeat.window / 10);

	if (!m->stalled) {
		if (now >= deadline || (now >= last_scan && m->descendants.scanned < last_scan))
			descendants_scan(&m->descendants);
		else if (now - heartbeat_read(&m->heartbeat).beat > scan_interval)
			descendants_refresh(&m->descendants, scan_interval);
		allow_for_stops(m, now);
	}
	check_output(m);
	if (m->options->on_output)
		output_release(&m->output);
}

static void signal_descendants(struct monitor *m)
{
	descendants_scan(&m->descendants);
	command_update(m->command);
	descendants_signal(&m->descendants, m->options->signal);
	m->kill_at = clock_mono() + m->options->grace;
}

static void on_stall(struct monitor *m, int64_t silence)
{
	const struct run_options *options = m->options;
	bool signal = options->signal && !m->kill_at;

	/* The agent must see what the command is doing before a signal changes that. */
	agent_watch_review(&m->agent);
	/* Print first, so that the line is there when the caller sees the command end. */
	say(m, "%s has stalled: no sign of life for %s%s", options->argv[0],
	    units_format_duration(silence).text,
	    signal ? "; signalling it and its descendants" : "");
	if (signal)
		signal_descendants(m);
}

static void check_deadline(struct monitor *m, int64_t now)
{
	struct heartbeat_reading last;

	check_signs(m, now);
	last = heartbeat_read(&m->heartbeat);
	if (m->stalled && last.count != m->beats_at_stall) {
		m->stalled = false;
		say(m, "%s has resumed", m->options->argv[0]);
	} else if (!m->stalled && now >= monitor_deadline(m)) {
		m->stalled = true;
		m->beats_at_stall = last.count;
		on_stall(m, now - last.beat);
	}
}

/* After our signal the ranks end in ways that say nothing of the cause, so nothing more is said. */
static void check_ranks(struct monitor *m, int64_t now)
{
	if (m->kill_at || !ranks_update(&m->ranks, now) || !m->options->signal)
		return;
	say(m, "signalling %s and its descendants", m->options->argv[0]);
	signal_descendants(m);
}

/* Returns whether anything is left to wait for. */
static bool check_grace(struct monitor *m, int64_t now)
{
	if (m->kill_rounds == KILL_ROUNDS || (!m->command->ended && now < m->kill_at))
		return !m->command->ended;
	/* Scan only to confirm that no descendant is left, and before the kill. */
	if (now < m->kill_at && descendants_signal(&m->descendants, 0))
		return true;
	descendants_scan(&m->descendants);
	if (!descendants_signal(&m->descendants, 0))
		return !m->command->ended;
	if (now < m->kill_at)
		return true;
	if (!m->kill_rounds++)
		say(m, "%s still ran %s after the signal; killing it and its descendants",
		    m->options->argv[0], units_format_duration(m->options->grace).text);
	command_update(m->command);
	descendants_signal(&m->descendants, SIGKILL);
	return true;
}

bool monitor_update(struct monitor *m, int64_t now)
{
	command_update(m->command);
	if (m->options->trace) {
		check_ranks(m, now);
	} else if (!m->command->ended) {
		tell_agent(m);
		check_deadline(m, now);
	}
	return m->kill_at ? check_grace(m, now) : !m->command->ended;
}

void monitor_finish(struct monitor *m)
{
	/* The last output before the exit may still end a stall. */
	check_output(m);
	/* Close the streams first, so that their readers do not wait for the agent. */
	dup2(STDIN_FILENO, STDOUT_FILENO);
	dup2(STDIN_FILENO, STDERR_FILENO);
	agent_watch_end(&m->agent, m->command, m->kill_at);
}

static void follow_output(struct monitor *m)
{
	struct error err;

	if (!m->options->on_output)
		dup2(STDIN_FILENO, STDOUT_FILENO); /* standard input is /dev/null */
	else if (output_open(&m->output, &m->descendants, m->interval, &err) < 0)
		say(m, "%s; %s", err.text,
		    m->output.written < 0 ? "no stall can be seen, so use --on beat or --on file:"
					  : "a write to any file now counts as output");
}

int monitor_start(struct monitor *m, const struct run_options *options, struct command *command,
		  struct error *err)
{
	*m = (struct monitor){
		.options = options,
		.command = command,
		.descendants.command = command,
		.output.inotify = -1,
		.heartbeat = {.lock = PTHREAD_MUTEX_INITIALIZER, .last.step = RIPSTOP_NO_STEP},
		.interval = MAX(10, MIN(options->period / 10, SECOND)),
	};
	if (options->trace) {
		m->interval = RANKS_INTERVAL;
		ranks_init(&m->ranks, options, command);
		follow_output(m);
		return 0;
	}
	/* The file is polled, so a change just before the deadline is seen just after it. */
	m->heartbeat.window = watch_window(options->period, options->drops) +
			      (options->on_file ? m->interval : 0);
	if (options->on_file &&
	    file_poll_start(options->on_file, m->interval, &m->heartbeat, err) < 0)
		return -1;
	follow_output(m);
	heartbeat_beat(&m->heartbeat, RIPSTOP_NO_STEP, options->startup);
	tell_agent(m);
	m->awake_since = clock_mono();
	return 0;
}
