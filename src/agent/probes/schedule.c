#include "agent/probes/schedule.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/timer.h"
#include "base/random.h"
#include "base/text.h"

#define KEY "probe.scheduled_at"
#define RETRY MINUTE
#define QUIET_AFTER_JOB (10 * MINUTE)

struct schedule {
	struct agent *agent;
	struct local *local;
	int64_t every, timeout;
	struct event *timer;
	int64_t quiet_until;
	struct error waits; /* why a probe that is due has not run, or "" */
};

static void put_off(struct schedule *schedule, const char *why)
{
	error_set(&schedule->waits, "%s", why);
	timer_start(schedule->timer, MIN(schedule->every, RETRY));
}

static void on_probed(void *arg, const struct probe_report *report, const char *why)
{
	struct schedule *schedule = arg;
	json_t *now;

	if (!report) {
		put_off(schedule, why);
		return;
	}
	if ((now = json_integer(clock_wall())))
		agent_store(schedule->agent, KEY, now, NULL);
	json_decref(now);
	timer_start(schedule->timer, schedule->every + random_below(schedule->every / 10));
}

static const char *why_not_idle(const struct schedule *schedule)
{
	const struct snapshot *snapshot = agent_snapshot(schedule->agent);
	const struct judgement *judgement = agent_judgement(schedule->agent);

	if (!judgement || judgement->in_boot_grace)
		return "the node is starting";
	if (judgement->verdict == VERDICT_UNKNOWN)
		return "the verdict is unknown";
	if (agent_in_maintenance(schedule->agent))
		return "a maintenance is under way";
	if (clock_mono() < schedule->quiet_until)
		return "a job has just started";
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (snapshot->devices[i].jobs[0])
			return "a process holds queue pairs";
	return agent_busy(schedule->agent);
}

static void on_due(evutil_socket_t fd, short what, void *arg)
{
	struct schedule *schedule = arg;
	struct local_order order = {"the schedule", false, schedule->timeout, on_probed, schedule};
	const char *why = why_not_idle(schedule);
	struct error err;

	schedule->waits.text[0] = '\0';
	if (why)
		put_off(schedule, why);
	else if (local_start(schedule->local, &order, &err) < 0)
		put_off(schedule, errno == EBUSY ? "another probe is running" : err.text);
}

/*
 * The time is stored, so that neither frequent restarts nor a clock that steps prevent a probe.
 * Nodes that were installed together must not all load the fabric in the same second.
 */
static int64_t first_wait(const struct schedule *schedule)
{
	json_t *stored = agent_load(schedule->agent, KEY);
	int64_t now = clock_wall(), last = json_integer_value(stored);
	int64_t passed = last <= 0 ? schedule->every : last < now ? now - last : 0;

	json_decref(stored);
	return MAX(schedule->every - passed, 0) + random_below(MIN(schedule->every / 10, HOUR));
}

void schedule_job_arrived(struct schedule *schedule)
{
	schedule->quiet_until = clock_mono() + QUIET_AFTER_JOB;
}

void schedule_status(const struct schedule *schedule, json_t *status)
{
	if (schedule->waits.text[0])
		status_note(status, "a scheduled probe is due, and waits: %s",
			    schedule->waits.text);
}

struct schedule *schedule_create(struct agent *agent, struct local *local, int64_t every,
				 int64_t timeout, struct error *err)
{
	struct schedule *schedule = calloc(1, sizeof *schedule);

	if (!schedule ||
	    timer_new(&schedule->timer, agent_loop(agent), on_due, schedule, err) < 0) {
		free(schedule);
		error_no_memory(err);
		return NULL;
	}
	schedule->agent = agent;
	schedule->local = local;
	schedule->every = every;
	schedule->timeout = timeout;
	if (every)
		timer_start(schedule->timer, first_wait(schedule));
	return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
	if (!schedule)
		return;
	timer_free(schedule->timer);
	free(schedule);
}
