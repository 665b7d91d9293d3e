#include "agent/probes/turn.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/timer.h"
#include "base/text.h"
#include "reader/node.h"

#define TICK (SECOND / 4)
/* A device that has not been read by then is hung, and takes no part anyway. */
#define LONGEST_READING (2 * SECOND)

enum stage { FREE, READING, PROBING };

struct turn {
	struct agent *agent;
	struct event *timer;
	enum stage stage;
	struct turn_request request;
	int64_t began;

	/* Jobs that were there from the start keep their ports, and do not stop the turn. */
	struct strlist in_use;
	bool was_busy;

	atomic_bool stopping;
	struct error why;
};

void turn_stop(struct turn *turn, const char *why)
{
	if (turn->stage == FREE || turn->stopping)
		return;
	error_set(&turn->why, "%s", why);
	turn->stopping = true;
	if (turn->stage == READING)
		timer_start(turn->timer, 0);
	else if (turn->request.stopped)
		turn->request.stopped(turn->request.arg);
}

void turn_yield(struct turn *turn, const char *why)
{
	if (!turn->request.force)
		turn_stop(turn, why);
}

static void look_for_jobs(struct turn *turn)
{
	const struct snapshot *snapshot = agent_snapshot(turn->agent);
	const char *busy = agent_busy(turn->agent);
	struct error why;

	if (busy && !turn->was_busy)
		turn_yield(turn, busy);
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (!device->jobs[0] || strlist_has(&turn->in_use, device->name))
			continue;
		error_set(&why, "%.100s has begun to use %s", device->jobs, device->name);
		turn_yield(turn, why.text);
	}
}

static bool is_read_since(const struct snapshot *snapshot, int64_t time)
{
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (device->port_count && device->ports[0].counters_at &&
		    device->ports[0].counters_at < time)
			return false;
	}
	return true;
}

static struct probe_setup *make_setup(struct turn *turn, struct error *err)
{
	const struct snapshot *snapshot = agent_snapshot(turn->agent);
	const struct judgement *judgement = agent_judgement(turn->agent);

	/* A spec that cannot be read may well say that the rails have no path between them. */
	if (agent_spec_error(turn->agent) || snapshot->unreadable[0]) {
		error_set(err, "the node cannot be judged: %s", judgement->reason);
		return NULL;
	}
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (snapshot->devices[i].jobs[0] &&
		    strlist_add(&turn->in_use, snapshot->devices[i].name) < 0) {
			error_no_memory(err);
			return NULL;
		}
	return probe_setup_create(snapshot, agent_spec(turn->agent), turn->request.force, err);
}

static void become_ready(struct turn *turn)
{
	struct probe_setup *setup = NULL;
	struct error err;

	if (!turn->stopping && !(setup = make_setup(turn, &err)))
		turn_stop(turn, err.text);
	turn->stage = PROBING;
	turn->request.ready(turn->request.arg, setup);
}

static void on_tick(evutil_socket_t fd, short what, void *arg)
{
	struct turn *turn = arg;

	timer_start(turn->timer, TICK);
	if (turn->stage == PROBING) {
		look_for_jobs(turn);
		if (!turn->request.force)
			agent_sweep(turn->agent, SWEEP_JOBS);
	} else if (turn->stopping || is_read_since(agent_snapshot(turn->agent), turn->began) ||
		   clock_mono() - turn->began >= LONGEST_READING) {
		become_ready(turn);
	}
}

void turn_judged(struct turn *turn)
{
	if (turn->stage == PROBING)
		look_for_jobs(turn);
	else if (turn->stage == READING)
		timer_start(turn->timer, 0);
}

int turn_begin(struct turn *turn, const struct turn_request *request, struct error *err)
{
	if (turn->stage != FREE) {
		error_set(err, "a probe for %s is running; try again when it has ended",
			  turn->request.by);
		errno = EBUSY;
		return -1;
	}
	turn->stage = READING;
	turn->request = *request;
	turn->began = clock_mono();
	turn->was_busy = agent_busy(turn->agent);
	turn->stopping = false;
	agent_sweep(turn->agent, SWEEP_STATE | SWEEP_COUNTERS);
	timer_start(turn->timer, TICK);
	return 0;
}

void turn_end(struct turn *turn)
{
	turn->stage = FREE;
	strlist_free(&turn->in_use);
	event_del(turn->timer);
}

const char *turn_holder(const struct turn *turn)
{
	return turn->stage == FREE ? NULL : turn->request.by;
}

const atomic_bool *turn_stopping(const struct turn *turn)
{
	return &turn->stopping;
}

const char *turn_why_stopped(const struct turn *turn)
{
	return turn->stopping ? turn->why.text : NULL;
}

struct turn *turn_create(struct agent *agent, struct error *err)
{
	struct turn *turn = calloc(1, sizeof *turn);

	if (!turn || timer_new(&turn->timer, agent_loop(agent), on_tick, turn, err) < 0) {
		free(turn);
		error_no_memory(err);
		return NULL;
	}
	turn->agent = agent;
	return turn;
}

void turn_destroy(struct turn *turn)
{
	if (!turn)
		return;
	timer_free(turn->timer);
	strlist_free(&turn->in_use);
	free(turn);
}
