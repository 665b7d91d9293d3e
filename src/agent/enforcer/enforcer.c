/* The part of the agent that acts on the verdict, and on stalled jobs. The loop's thread. */
#include <stdlib.h>
#include <sys/param.h>

#include "agent/enforcer/hold_down.h"
#include "agent/enforcer/report.h"
#include "agent/enforcer/stalls.h"
#include "base/text.h"
#include "http/server.h"
#include "journal/journal.h"
#include "kube/node.h"
#include "slurm/gate.h"
#include "slurm/node.h"

#define MAX_GATE_EVENTS 16
#define LOSS_KEY "enforce.journal_lost"
#define NO_SCHEDULER                                                     \
	"the agent acts on no scheduler, so its dry run shows nothing; " \
	"add slurm: {drain: true} or kubernetes: {taint: true}"

struct enforcer {
	struct agent *agent;
	struct enforce_policy policy;
	struct slurm_config slurm;
	struct kube_config kube;
	struct return_probe *return_probe;
	struct hold_down *hold_down;
	struct stalls stalls;
	struct scheduler_sync *syncs[2];
	size_t count;
	int64_t journal_lost, started; /* see struct enforce_facts */
};

static struct enforce_facts current_facts(const struct enforcer *enforcer)
{
	const struct judgement *judgement = agent_judgement(enforcer->agent);
	struct enforce_facts facts = {.verdict = VERDICT_UNKNOWN};

	if (judgement)
		facts = enforce_facts_of(judgement, agent_snapshot(enforcer->agent));
	facts.in_maintenance = agent_in_maintenance(enforcer->agent);
	facts.maintenance_drains = agent_maintenance_drains(enforcer->agent);
	TEXT_SET(facts.maintenance_reason, agent_maintenance_reason(enforcer->agent));
	facts.journal_lost = enforcer->journal_lost;
	facts.agent_started = enforcer->started;
	return facts;
}

static void follow_links(struct enforcer *enforcer, struct enforce_facts *facts)
{
	bool out = false;

	for (size_t i = 0; enforcer->policy.return_probe && i < enforcer->count; i++) {
		const struct enforce_memory *memory =
			scheduler_sync_view(enforcer->syncs[i]).memory;

		out |= memory->out;
		if (memory->out)
			return_probe_note_fault(enforcer->return_probe,
						reason_parse(memory->mark.reason).fault);
	}
	return_probe_apply(enforcer->return_probe, out, facts);
}

static void refresh(struct enforcer *enforcer)
{
	struct enforce_facts facts;

	if (enforcer->count == 0 || !agent_judgement(enforcer->agent))
		return;
	facts = current_facts(enforcer);
	follow_links(enforcer, &facts);
	hold_down_apply(enforcer->hold_down, &facts);
	for (size_t i = 0; i < enforcer->count; i++)
		scheduler_sync_set_facts(enforcer->syncs[i], &facts);
}

/* No fact changes when a check may run again, so the syncs that wait for it are woken here. */
static void on_hold_down(void *arg)
{
	struct enforcer *enforcer = arg;

	refresh(enforcer);
	for (size_t i = 0; i < enforcer->count; i++)
		if (scheduler_sync_view(enforcer->syncs[i]).memory->out)
			scheduler_sync_wake(enforcer->syncs[i]);
}

static void on_check_wanted(void *arg)
{
	struct enforcer *enforcer = arg;
	struct enforce_facts facts = current_facts(enforcer);

	follow_links(enforcer, &facts); /* the pass may just have found a mark */
	if (enforce_facts_good(&facts))
		hold_down_check(enforcer->hold_down);
	else
		return_probe_retry(enforcer->return_probe);
}

static void get_gate(struct http_request *request, void *arg)
{
	struct enforcer *enforcer = arg;
	struct enforce_facts facts = current_facts(enforcer);

	if (http_query(request, "prolog") && http_peer(request)->local)
		probes_job_arrived(probes_of(enforcer->agent));
	facts.unstored = journal_state(agent_journal(enforcer->agent)).waiting > 0;
	http_reply_json(request, 200, gate_input_json(&facts, &enforcer->slurm, &enforcer->policy));
}

static bool are_gate_events(const json_t *events)
{
	for (size_t i = 0; i < json_array_size(events); i++) {
		const char *kind = json_get_text(json_array_get(events, i), "kind");

		if (!text_starts(kind, "node_") && !text_starts(kind, "breaker_") &&
		    !text_starts(kind, "return_check_"))
			return false;
	}
	return json_is_array(events) && json_array_size(events) <= MAX_GATE_EVENTS;
}

static void post_gate(struct http_request *request, void *arg)
{
	struct enforcer *enforcer = arg;
	size_t len;
	const char *text = http_body(request, &len);
	json_t *body = json_parse(text, len, NULL), *events = json_object_get(body, "events");

	if (!are_gate_events(events)) {
		http_reply_error(
			request, 400,
			"expected {\"events\": [...]} with at most %d of the gate's events",
			MAX_GATE_EVENTS);
		json_decref(body);
		return;
	}
	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_incref(json_array_get(events, i));

		json_object_del(event, "id");
		json_object_set_new(event, "time",
				    json_time(json_get_time(event, "time", clock_wall())));
		json_object_set_new(event, "by", json_string("gate"));
		agent_record(enforcer->agent, event);
	}
	json_decref(body);
	for (size_t i = 0; i < enforcer->count; i++)
		scheduler_sync_wake(enforcer->syncs[i]);
	http_reply_json(request, 200, json_object());
}

static int add_sync(struct enforcer *enforcer, struct scheduler *scheduler, bool acts,
		    struct error *err)
{
	struct scheduler_sync_options options = {
		.agent = enforcer->agent,
		.policy = &enforcer->policy,
		.acts = acts,
		.wants_check = on_check_wanted,
		.arg = enforcer,
	};
	struct scheduler_sync *sync = scheduler_sync_create(scheduler, &options, err);

	if (!sync)
		return -1;
	enforcer->syncs[enforcer->count++] = sync;
	return 0;
}

/*
 * A diskless node leaves no sign that it had a journal, so a start without stored findings also
 * counts as a loss. The time is stored, since the scheduler may not answer before the next restart.
 */
static void load_journal_lost(struct enforcer *enforcer)
{
	struct agent *agent = enforcer->agent;
	json_t *findings = agent_load(agent, "judge"), *time = agent_load(agent, LOSS_KEY);

	enforcer->journal_lost = json_integer_value(time);
	json_decref(time);
	if (!findings || agent_state_lost(agent) > enforcer->journal_lost) {
		enforcer->journal_lost = MAX(clock_wall(), agent_state_lost(agent));
		time = json_integer(enforcer->journal_lost);
		/* The journal reports its own errors, and stores the value once it can. */
		if (time)
			agent_store(agent, LOSS_KEY, time, NULL);
		json_decref(time);
	}
	json_decref(findings);
}

static bool is_idle_dry_run(const struct enforcer *enforcer)
{
	return enforcer->policy.dry_run && enforcer->slurm.drain != DRAIN_ON &&
	       !enforcer->kube.taint;
}

static int configure(struct enforcer *enforcer, const struct yaml *config, struct error *err)
{
	const struct yaml *enforce = yaml_get(config, "enforce");

	if (enforce_policy_parse(&enforcer->policy, enforce, err) < 0 ||
	    slurm_config_parse(&enforcer->slurm, yaml_get(config, "slurm"), err) < 0 ||
	    kube_config_parse(&enforcer->kube, yaml_get(config, "kubernetes"), err) < 0)
		return -1;
	if (enforcer->policy.return_probe && enforcer->slurm.drain == DRAIN_UNSET &&
	    !enforcer->kube.taint)
		return yaml_error(yaml_get(enforce, "return_probe"), err,
				  "only an agent that returns the node can probe it; add slurm: "
				  "{drain: true} or kubernetes: {taint: true}");
	if (is_idle_dry_run(enforcer))
		yaml_warn(yaml_get(enforce, "dry_run"), NO_SCHEDULER);
	return 0;
}

static int check(const struct yaml *config, struct error *err)
{
	struct enforcer enforcer = {0};
	int result = configure(&enforcer, config, err);

	if (result == 0 && (enforcer.kube.taint || enforcer.kube.condition)) {
		struct scheduler *scheduler = kube_node_create(&enforcer.kube, err);

		if (scheduler)
			scheduler->type->destroy(scheduler);
		else
			result = yaml_blame(yaml_get(config, "kubernetes"), err);
	}
	enforce_policy_free(&enforcer.policy);
	return result;
}

static int set_up(struct enforcer *enforcer, const struct yaml *config, struct error *err)
{
	const struct yaml *kubernetes = yaml_get(config, "kubernetes");
	struct agent *agent = enforcer->agent;
	struct kube_config *kube = &enforcer->kube;

	if (configure(enforcer, config, err) < 0)
		return -1;
	load_journal_lost(enforcer);
	enforcer->stalls = (struct stalls){agent, &enforcer->slurm, enforcer->policy.dry_run};
	enforcer->return_probe =
		return_probe_create(agent, &enforcer->policy, on_hold_down, enforcer, err);
	if (!enforcer->return_probe)
		return -1;
	enforcer->hold_down = hold_down_create(agent, &enforcer->policy, enforcer->return_probe,
					       on_hold_down, enforcer, err);
	if (!enforcer->hold_down)
		return -1;
	if (enforcer->slurm.drain == DRAIN_ON &&
	    add_sync(enforcer, slurm_node_create(&enforcer->slurm, err), true, err) < 0)
		return -1;
	if ((kube->taint || kube->condition) &&
	    add_sync(enforcer, kube_node_create(kube, err), kube->taint, err) < 0)
		return yaml_blame(kubernetes, err);
	if (agent_route(agent, "GET", "/v1/gate", get_gate, enforcer, err) < 0)
		return -1;
	return agent_route(agent, "POST", "/v1/gate", post_gate, enforcer, err);
}

static void destroy(void *part)
{
	struct enforcer *enforcer = part;

	if (!enforcer)
		return;
	for (size_t i = 0; i < enforcer->count; i++)
		scheduler_sync_destroy(enforcer->syncs[i]);
	hold_down_destroy(enforcer->hold_down);
	return_probe_destroy(enforcer->return_probe);
	enforce_policy_free(&enforcer->policy);
	free(enforcer);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct enforcer *enforcer = calloc(1, sizeof(*enforcer));

	if (!enforcer) {
		error_no_memory(err);
		return NULL;
	}
	enforcer->agent = agent;
	enforcer->started = clock_wall();
	if (set_up(enforcer, config, err) == 0)
		return enforcer;
	destroy(enforcer);
	return NULL;
}

static void on_judged(void *part, const struct judgement *judgement)
{
	refresh(part);
}

static void on_event(void *part, const json_t *event)
{
	struct enforcer *enforcer = part;
	const char *kind = json_get_text(event, "kind");

	/* After a return the links are proven, and a new fault may precede the next poll. */
	if (text_starts(kind, "maintenance_") || text_equal(kind, EVENT_NODE_PUT_BACK))
		refresh(enforcer);
	if (text_equal(kind, "maintenance_started"))
		for (size_t i = 0; i < enforcer->count; i++)
			scheduler_sync_maintenance_started(enforcer->syncs[i]);
	if (enforcer->slurm.present)
		stalls_on_event(&enforcer->stalls, event);
}

static int clear(void *part, const char *code, const char *subject)
{
	struct enforcer *enforcer = part;
	int cleared = 0;

	for (size_t i = 0; i < enforcer->count; i++)
		cleared += scheduler_sync_clear(enforcer->syncs[i], code, subject);
	return cleared;
}

static void on_reported_ok(void *part, const char *name)
{
	struct enforcer *enforcer = part;

	for (size_t i = 0; i < enforcer->count; i++)
		scheduler_sync_reported_ok(enforcer->syncs[i], name);
}

static const char *busy(void *part)
{
	struct enforcer *enforcer = part;

	for (size_t i = 0; i < enforcer->count; i++)
		if (scheduler_sync_view(enforcer->syncs[i]).node_state->busy)
			return "the scheduler has a job on the node";
	return NULL;
}

static void metrics(void *part, struct buf *out)
{
	struct enforcer *enforcer = part;

	enforcer_report_metrics(enforcer->syncs, enforcer->count, out);
}

static const char *waits_for(const struct enforcer *enforcer, const struct enforce_facts *facts)
{
	const char *probe = return_probe_waits_for(enforcer->return_probe);

	if (facts->in_maintenance)
		return "the end of the maintenance";
	if (!facts->has_spec || facts->verdict == VERDICT_UNKNOWN)
		return "a verdict by a spec, without which Ripstop changes nothing";
	if (facts->verdict == VERDICT_UNFIT)
		return probe ? probe : "its faults to end";
	if (facts->incomplete)
		return "a source that is still being read";
	return hold_down_waits_for(enforcer->hold_down);
}

static void status(void *part, json_t *json)
{
	struct enforcer *enforcer = part;
	struct enforce_facts facts = current_facts(enforcer);

	if (is_idle_dry_run(enforcer))
		status_note(json, NO_SCHEDULER);
	for (size_t i = 0; i < enforcer->count; i++)
		enforcer_report_status(enforcer->syncs[i], &facts, waits_for(enforcer, &facts),
				       json);
}

const struct part_type enforcer_part = {
	.keys = TEXTS("slurm", "kubernetes", "enforce"),
	.check = check,
	.create = create,
	.destroy = destroy,
	.judged = on_judged,
	.event = on_event,
	.clear = clear,
	.code = LATCH_CODE,
	.reported_ok = on_reported_ok,
	.busy = busy,
	.metrics = metrics,
	.status = status,
};
