#include "agent/enforcer/hold_down.h"

#include <stdlib.h>

#include "agent/checks/runner.h"
#include "agent/timer.h"
#include "base/text.h"
#include "enforce/backoff.h"
#include "enforce/return_check.h"

#define LONGEST_PAUSE HOUR

struct hold_down {
	struct agent *agent;
	const struct enforce_policy *policy;
	struct return_probe *probe;
	void (*changed)(void *arg);
	void *arg;
	struct event *timer;

	bool good;
	int64_t good_since;
	bool checked;
	int64_t pause; /* after a failed check; 0 if none has failed */
	int64_t next_check;
	struct error
		probe_failure; /* the text for the status, if the last check failed in its probe */

	bool checking;
	bool check_is_stale; /* the node was not good for the whole of the running check */
	/* The worker owns these while `checking` is set. */
	json_t *event;
	bool passed;
	bool cut_short;
};

static int64_t time_left(const struct hold_down *hold_down)
{
	return hold_down->good_since + hold_down->policy->hold_down - clock_mono();
}

void hold_down_apply(struct hold_down *hold_down, struct enforce_facts *facts)
{
	bool good = enforce_facts_good(facts);
	int64_t left;

	if (good != hold_down->good) {
		hold_down->good = good;
		hold_down->good_since = clock_mono();
		hold_down->checked = false;
		hold_down->check_is_stale = true;
		hold_down->pause = hold_down->next_check = 0;
		hold_down->probe_failure.text[0] = '\0';
	}
	left = time_left(hold_down);
	facts->hold_down_done = good && left <= 0;
	facts->checked = hold_down->checked;
	facts->check_failed = hold_down->pause > 0 && !hold_down->checked;
	if (good && left > 0)
		timer_start(hold_down->timer, left);
}

static void run_check(void *arg, const atomic_bool *stopping)
{
	struct hold_down *hold_down = arg;
	struct return_check check = {runner_check, clock_wall, &hold_down->policy->return_check,
				     hold_down->policy->return_check_timeout, stopping};

	hold_down->event = return_check_run(&check, &hold_down->passed);
	hold_down->cut_short = atomic_load(stopping);
}

static void wait_after_failure(struct hold_down *hold_down)
{
	int64_t wait;

	hold_down->pause = back_off(hold_down->pause, LONGEST_PAUSE);
	wait = hold_down->pause > hold_down->policy->hold_down ? hold_down->pause
							       : hold_down->policy->hold_down;
	hold_down->next_check = clock_mono() + wait;
}

static void check_done(void *arg)
{
	struct hold_down *hold_down = arg;

	hold_down->checking = false;
	if (hold_down->cut_short) {
		json_decref(hold_down->event);
		return;
	}
	agent_record(hold_down->agent, hold_down->event);
	if (!hold_down->check_is_stale && hold_down->passed)
		hold_down->checked = true;
	else if (!hold_down->check_is_stale)
		wait_after_failure(hold_down);
	hold_down->changed(hold_down->arg);
}

static void start_program(struct hold_down *hold_down)
{
	hold_down->checking =
		agent_offload(hold_down->agent, run_check, check_done, hold_down, NULL) == 0;
}

static void on_probed(void *arg, const char *why)
{
	struct hold_down *hold_down = arg;

	hold_down->probe_failure.text[0] = '\0';
	if (why)
		error_set(&hold_down->probe_failure, "the return check to pass; in the last, %s",
			  why);
	if (!why && hold_down->policy->has_return_check && !hold_down->check_is_stale) {
		start_program(hold_down);
	} else if (!why && hold_down->check_is_stale) {
		hold_down->checking = false;
		hold_down->changed(hold_down->arg);
	} else {
		hold_down->passed = !why;
		hold_down->event = return_check_event(clock_wall(), why);
		check_done(hold_down);
	}
}

void hold_down_check(struct hold_down *hold_down)
{
	int64_t wait = hold_down->next_check - clock_mono();

	if (hold_down->checking || hold_down->checked)
		return;
	if (wait > 0) {
		timer_start(hold_down->timer, wait);
		return;
	}
	hold_down->check_is_stale = false;
	hold_down->checking = true;
	if (return_probe_is_needed(hold_down->probe))
		return_probe_check(hold_down->probe, on_probed, hold_down);
	else
		on_probed(hold_down, NULL);
}

const char *hold_down_waits_for(const struct hold_down *hold_down)
{
	if (!hold_down->good)
		return NULL;
	if (time_left(hold_down) > 0)
		return "the hold-down time";
	if (hold_down->probe_failure.text[0])
		return hold_down->probe_failure.text;
	if (hold_down->checking)
		return "the return check, which is running";
	if (hold_down->checked ||
	    (!hold_down->policy->has_return_check && !return_probe_is_needed(hold_down->probe)))
		return NULL;
	return hold_down->pause ? "the return check, which has failed and will run again"
				: "its jobs to end, so that the return check can run";
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct hold_down *hold_down = arg;

	hold_down->changed(hold_down->arg);
}

struct hold_down *hold_down_create(struct agent *agent, const struct enforce_policy *policy,
				   struct return_probe *probe, void (*changed)(void *arg),
				   void *arg, struct error *err)
{
	struct hold_down *hold_down = calloc(1, sizeof(*hold_down));

	if (!hold_down ||
	    timer_new(&hold_down->timer, agent_loop(agent), on_timer, hold_down, err) < 0) {
		free(hold_down);
		error_no_memory(err);
		return NULL;
	}
	hold_down->agent = agent;
	hold_down->policy = policy;
	hold_down->probe = probe;
	hold_down->changed = changed;
	hold_down->arg = arg;
	return hold_down;
}

void hold_down_destroy(struct hold_down *hold_down)
{
	if (!hold_down)
		return;
	timer_free(hold_down->timer);
	free(hold_down);
}
