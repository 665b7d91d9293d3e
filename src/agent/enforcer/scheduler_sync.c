#include "agent/enforcer/scheduler_sync.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/timer.h"
#include "base/random.h"
#include "base/text.h"
#include "enforce/backoff.h"
#include "source/report/codes.h"

#define EVENT_SCHEDULER_FAILED "scheduler_failed"
#define EVENT_SCHEDULER_RECOVERED "scheduler_recovered"

/* The longest pause between passes, in each situation. */
#define PAUSE_FAILING (15 * SECOND)
#define PAUSE_UNFIT (30 * SECOND) /* the node is unfit or out, and others may change that */
#define PAUSE_STEADY (5 * MINUTE)
#define PAUSE_THROTTLED (5 * MINUTE)

struct scheduler_sync {
	struct scheduler_sync_options options;
	struct scheduler *scheduler;
	struct event *timer;
	char key[32]; /* under which the journal stores the memory */

	struct enforce_facts facts;
	bool has_facts;
	struct enforce_memory memory;
	struct node_state node_state;
	struct breaker_state breaker;
	int empty;
	struct error empty_error;
	unsigned clear; /* for the next pass */
	bool again;	/* another pass is due as soon as this one ends */

	int64_t pause;
	int64_t quiet_until; /* no pass before this time, since the server is throttling */
	bool failing;
	struct error last_error;

	/* While `busy` is set, the worker owns these and the scheduler. */
	bool busy;
	struct enforce_pass pass;
	int result;
	struct error error;
	atomic_bool stale; /* the verdict that the pass started with no longer holds */
};

static void work(void *arg, const atomic_bool *stopping)
{
	struct scheduler_sync *sync = arg;
	struct scheduler *scheduler = sync->scheduler;
	struct enforce_pass *pass = &sync->pass;

	scheduler->cancel = stopping;
	scheduler->retry_after = 0;
	sync->result = sync->options.acts ? enforce_pass_run(pass, &sync->error) : 0;
	if (scheduler->type->publish && !pass->policy->dry_run &&
	    scheduler->type->publish(scheduler, &pass->facts, pass->events,
				     sync->result < 0 ? &(struct error){{0}} : &sync->error) < 0)
		sync->result = -1;
}

static void store_memory(struct scheduler_sync *sync)
{
	json_t *json = enforce_memory_to_json(&sync->memory);

	/* The journal reports its own errors, and stores the value once it can. */
	if (json)
		agent_store(sync->options.agent, sync->key, json, NULL);
	json_decref(json);
}

/* Records one event when passes begin to fail, and one when they work again. */
static void note_health(struct scheduler_sync *sync)
{
	const char *name = sync->scheduler->type->name;
	bool failing = sync->result < 0;
	char message[sizeof(sync->error.text) + 64];
	json_t *event;

	sync->last_error = sync->error;
	if (failing == sync->failing)
		return;
	sync->failing = failing;
	sync->pause = 0;
	if (failing)
		TEXT_FORMAT(message, "%s: %s; will keep trying", name, sync->error.text);
	else
		TEXT_FORMAT(message, "%s answers again", name);
	event = event_create(failing ? EVENT_SCHEDULER_FAILED : EVENT_SCHEDULER_RECOVERED,
			     clock_wall(), message);
	json_object_set_new(event, "scheduler", json_string(name));
	agent_record(sync->options.agent, event);
}

/* Adds up to a quarter, so that agents that acted together do not stay synchronised. */
static int64_t with_jitter(int64_t pause)
{
	return pause + random_below(pause / 4);
}

static int64_t next_pause(struct scheduler_sync *sync)
{
	const struct enforce_memory *memory = &sync->memory;
	bool belongs_out = enforce_facts_bad(&sync->facts) || sync->facts.maintenance_drains;
	int64_t longest = sync->failing ? PAUSE_FAILING : PAUSE_UNFIT;

	if (!sync->failing && !memory->out && !(belongs_out && sync->options.acts))
		return with_jitter(PAUSE_STEADY);
	sync->pause = back_off(sync->pass.acted ? 0 : sync->pause, longest);
	if (memory->blocked && sync->pause < breaker_pause(sync->pass.breaker.nodes))
		return with_jitter(breaker_pause(sync->pass.breaker.nodes));
	if (sync->pass.soon && sync->pass.soon < sync->pause)
		return with_jitter(sync->pass.soon);
	return with_jitter(sync->pause);
}

static void schedule(struct scheduler_sync *sync, int64_t delay)
{
	int64_t quiet = sync->quiet_until - clock_mono();

	timer_start(sync->timer, MAX(delay, quiet));
}

static void take_results(struct scheduler_sync *sync)
{
	const struct enforce_pass *pass = &sync->pass;

	sync->memory = pass->memory;
	if (pass->has_read)
		sync->node_state = pass->node_state;
	if (pass->has_read && !atomic_load(&sync->stale)) {
		sync->empty = pass->empty;
		sync->empty_error = pass->empty_error;
	}
	if (pass->breaker.allowed)
		sync->breaker = pass->breaker;
}

static void done(void *arg)
{
	struct scheduler_sync *sync = arg;
	struct enforce_pass *pass = &sync->pass;
	int64_t throttle = sync->scheduler->retry_after;
	const atomic_bool *stopping = sync->scheduler->cancel;

	sync->busy = false;
	take_results(sync);
	for (size_t i = 0; i < json_array_size(pass->events); i++)
		agent_record(sync->options.agent, json_incref(json_array_get(pass->events, i)));
	json_decref(pass->events);
	if (sync->options.acts)
		store_memory(sync);
	if (stopping && atomic_load(stopping))
		return;
	note_health(sync);
	sync->quiet_until = clock_mono() + MIN(throttle, PAUSE_THROTTLED);
	schedule(sync, sync->again ? 0 : next_pause(sync));
	if (pass->wants_check && !sync->again)
		sync->options.wants_check(sync->options.arg);
}

static void start_pass(evutil_socket_t fd, short what, void *arg)
{
	struct scheduler_sync *sync = arg;

	sync->pass = (struct enforce_pass){
		.scheduler = sync->scheduler,
		.policy = sync->options.policy,
		.facts = sync->facts,
		.memory = sync->memory,
		.clock = clock_wall,
		.stale = &sync->stale,
		.clear = sync->clear,
	};
	sync->again = false;
	atomic_store(&sync->stale, false);
	sync->busy = agent_offload(sync->options.agent, work, done, sync, NULL) == 0;
	if (sync->busy)
		sync->clear = 0;
	else
		schedule(sync, SECOND);
}

void scheduler_sync_wake(struct scheduler_sync *sync)
{
	sync->pause = 0;
	if (sync->busy)
		sync->again = true;
	else if (sync->has_facts)
		schedule(sync, 0);
}

static void forget_empty(struct scheduler_sync *sync)
{
	sync->empty = UNKNOWN;
	sync->empty_error.text[0] = '\0';
}

void scheduler_sync_maintenance_started(struct scheduler_sync *sync)
{
	forget_empty(sync);
	atomic_store(&sync->stale, true);
	scheduler_sync_wake(sync);
}

void scheduler_sync_set_facts(struct scheduler_sync *sync, const struct enforce_facts *facts)
{
	bool changed = !sync->has_facts || !enforce_facts_equal(&sync->facts, facts);

	if (facts->verdict != sync->facts.verdict || facts->has_spec != sync->facts.has_spec ||
	    facts->in_maintenance != sync->facts.in_maintenance ||
	    facts->maintenance_drains != sync->facts.maintenance_drains ||
	    facts->journal_lost != sync->facts.journal_lost)
		atomic_store(&sync->stale, true);
	if (!facts->maintenance_drains)
		forget_empty(sync);
	sync->facts = *facts;
	sync->has_facts = true;
	if (changed)
		scheduler_sync_wake(sync);
}

/* Whether they name the outage's first fault, its current one, or the one lost with the journal. */
static bool names_outage(const struct enforce_memory *memory, const char *code, const char *subject)
{
	return cause_matches(memory->cause, memory->aliases, code, subject) ||
	       cause_matches(reason_parse(memory->mark.reason).fault, memory->aliases, code,
			     subject) ||
	       cause_matches(memory->held, "", code, subject);
}

bool scheduler_sync_clear(struct scheduler_sync *sync, const char *code, const char *subject)
{
	const struct enforce_memory *memory = &sync->memory;
	bool named = !code || names_outage(memory, code, subject);
	bool ends_latch = memory->latched && (named || text_equal(code, LATCH_CODE));
	bool ends_hold =
		*memory->held && (!code || cause_matches(memory->held, "", code, subject) ||
				  text_equal(code, code_journal_damaged.name));
	bool excuses = code && named && cause_is(code, CODE_FROM_SWITCH) && !memory->excused;

	sync->clear |= (ends_latch ? CLEAR_LATCH : 0) | (ends_hold ? CLEAR_HOLD : 0) |
		       (excuses ? CLEAR_BOUNCE : 0);
	if (ends_latch || ends_hold || excuses)
		scheduler_sync_wake(sync);
	return ends_latch || ends_hold;
}

void scheduler_sync_reported_ok(struct scheduler_sync *sync, const char *name)
{
	if (!cause_matches(sync->memory.held, "", code_reported.name, name))
		return;
	sync->clear |= CLEAR_HOLD;
	scheduler_sync_wake(sync);
}

struct scheduler_sync_view scheduler_sync_view(const struct scheduler_sync *sync)
{
	return (struct scheduler_sync_view){
		.scheduler = sync->scheduler->type->name,
		.node = sync->scheduler->node,
		.acts = sync->options.acts,
		.memory = &sync->memory,
		.clearing = sync->clear | (sync->busy ? sync->pass.clear : 0),
		.node_state = &sync->node_state,
		.breaker = &sync->breaker,
		.empty = sync->facts.maintenance_drains ? sync->empty : UNKNOWN,
		.empty_error = sync->empty_error.text,
		.last_error = sync->failing ? sync->last_error.text : NULL,
	};
}

static int load_memory(struct scheduler_sync *sync, struct error *err)
{
	json_t *stored;
	int result;

	TEXT_FORMAT(sync->key, "enforce.%s", sync->scheduler->type->name);
	stored = sync->options.acts ? agent_load(sync->options.agent, sync->key) : NULL;
	result = stored ? enforce_memory_from_json(&sync->memory, stored, err) : 0;
	json_decref(stored);
	return result < 0 ? error_prefix(err, "%s in the journal", sync->key) : 0;
}

struct scheduler_sync *scheduler_sync_create(struct scheduler *scheduler,
					     const struct scheduler_sync_options *options,
					     struct error *err)
{
	struct scheduler_sync *sync;

	if (!scheduler)
		return NULL;
	sync = calloc(1, sizeof(*sync));
	if (!sync) {
		scheduler->type->destroy(scheduler);
		error_no_memory(err);
		return NULL;
	}
	sync->options = *options;
	sync->scheduler = scheduler;
	sync->empty = UNKNOWN;
	if (timer_new(&sync->timer, agent_loop(options->agent), start_pass, sync, err) == 0 &&
	    load_memory(sync, err) == 0)
		return sync;
	scheduler_sync_destroy(sync);
	return NULL;
}

void scheduler_sync_destroy(struct scheduler_sync *sync)
{
	if (!sync)
		return;
	timer_free(sync->timer);
	sync->scheduler->type->destroy(sync->scheduler);
	free(sync);
}
