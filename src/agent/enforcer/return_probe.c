#include "agent/enforcer/return_probe.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/timer.h"
#include "base/text.h"
#include "enforce/backoff.h"
#include "enforce/unproven.h"
#include "spec/spec.h"

#define KEY "enforce.unproven"
/* Shorter than that of the return check, since someone who has mended a cable is waiting. */
#define LONGEST_PAUSE (10 * MINUTE)

struct return_probe {
	struct agent *agent;
	const struct enforce_policy *policy;
	void (*changed)(void *arg);
	void *arg;
	struct unproven unproven;

	/* The probes of an unfit node. */
	struct event *timer;
	bool retrying;
	int64_t pause, next_retry;
	struct error last_failure, waits_for;
};

static void store(struct return_probe *probe)
{
	json_t *json = unproven_to_json(&probe->unproven);

	/* The journal reports its own errors, and stores the value once it can. */
	if (json)
		agent_store(probe->agent, KEY, json, NULL);
	json_decref(json);
}

void return_probe_note_fault(struct return_probe *probe, const char *fault)
{
	if (probe->policy->return_probe && unproven_add_cause(&probe->unproven, fault))
		store(probe);
}

static bool pass_would_end(const struct return_probe *probe, const struct finding *finding)
{
	return finding->severity == SEVERITY_CRITICAL &&
	       probes_pass_would_end(probes_of(probe->agent), finding);
}

static bool pass_would_help(const struct return_probe *probe)
{
	const struct judgement *judgement = agent_judgement(probe->agent);

	if (!probe->policy->return_probe || probe->policy->dry_run || !judgement)
		return false;
	for (size_t i = 0; i < judgement->findings.count; i++)
		if (pass_would_end(probe, &judgement->findings.items[i]))
			return true;
	return false;
}

static bool is_due(const struct return_probe *probe)
{
	return !probe->retrying && clock_mono() >= probe->next_retry &&
	       !agent_in_maintenance(probe->agent) && pass_would_help(probe);
}

void return_probe_apply(struct return_probe *probe, bool out, struct enforce_facts *facts)
{
	if (!probe->policy->return_probe)
		return;
	if (unproven_add_findings(&probe->unproven, &agent_judgement(probe->agent)->findings))
		store(probe);
	if (!out && enforce_facts_good(facts) && probe->unproven.count) {
		probe->unproven.count = 0;
		probe->pause = probe->next_retry = 0;
		probe->last_failure.text[0] = '\0';
		store(probe);
	}
	facts->links_unproven = probe->unproven.count;
	facts->probe_due = enforce_facts_bad(facts) && is_due(probe);
}

bool return_probe_is_needed(const struct return_probe *probe)
{
	return probe->policy->return_probe && probe->unproven.count;
}

/* The node is good, so the spec does without a port that is down, as it does with a spare. */
static bool is_unproven(const struct return_probe *probe, const struct device *device,
			const struct port *port)
{
	const struct snapshot *snapshot = agent_snapshot(probe->agent);
	const struct spec *spec = agent_spec(probe->agent);
	const struct spec_group *group = spec_group_of(spec, snapshot, device, port);

	return spec_covers(spec, snapshot, device, port) && port_is_active(port) != false &&
	       !port->is_bond_backup &&
	       unproven_includes(&probe->unproven, snapshot, port->name, group ? group->name : "");
}

static void prove(struct return_probe *probe, struct strlist *ports, int rc, proof_done *done,
		  void *arg)
{
	struct error err;

	if (rc < 0)
		done(arg, "out of memory");
	else if (!ports->count)
		done(arg, NULL);
	else if (probes_prove(probes_of(probe->agent), ports, done, arg, &err) < 0)
		done(arg, err.text);
	strlist_free(ports);
}

void return_probe_check(struct return_probe *probe, proof_done *done, void *arg)
{
	const struct snapshot *snapshot = agent_snapshot(probe->agent);
	struct strlist ports = {0};
	int rc = 0;

	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t k = 0; k < device->port_count; k++)
			if (is_unproven(probe, device, &device->ports[k]))
				rc |= strlist_add(&ports, device->ports[k].name);
	}
	prove(probe, &ports, rc, done, arg);
}

/*
 * The pause also follows a pass, so that a link that passes now and then is not probed without end.
 */
static void on_retried(void *arg, const char *why)
{
	struct return_probe *probe = arg;
	int64_t wait;

	probe->retrying = false;
	probe->pause = back_off(probe->pause, LONGEST_PAUSE);
	wait = MAX(probe->pause, MIN(probe->policy->hold_down, LONGEST_PAUSE));
	probe->next_retry = clock_mono() + wait;
	error_set(&probe->last_failure, "%s", why ? why : "");
	timer_start(probe->timer, wait);
	probe->changed(probe->arg);
}

void return_probe_retry(struct return_probe *probe)
{
	const struct findings *findings = &agent_judgement(probe->agent)->findings;
	struct strlist ports = {0};
	int rc = 0;

	if (!is_due(probe))
		return;
	for (size_t i = 0; i < findings->count; i++)
		if (pass_would_end(probe, &findings->items[i]))
			rc |= strlist_add(&ports, findings->items[i].subject);
	strlist_sort(&ports);
	probe->retrying = true;
	prove(probe, &ports, rc, on_retried, probe);
}

const char *return_probe_waits_for(struct return_probe *probe)
{
	if (!pass_would_help(probe))
		return NULL;
	if (!probe->last_failure.text[0])
		return probe->retrying ? "a probe, which is running"
				       : "its jobs to end, so that it can be probed";
	error_set(&probe->waits_for, "a probe to pass; in the last, %s", probe->last_failure.text);
	return probe->waits_for.text;
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct return_probe *probe = arg;

	probe->changed(probe->arg);
}

struct return_probe *return_probe_create(struct agent *agent, const struct enforce_policy *policy,
					 void (*changed)(void *arg), void *arg, struct error *err)
{
	struct return_probe *probe = calloc(1, sizeof *probe);
	json_t *stored;

	if (!probe || timer_new(&probe->timer, agent_loop(agent), on_timer, probe, err) < 0) {
		free(probe);
		error_no_memory(err);
		return NULL;
	}
	probe->agent = agent;
	probe->policy = policy;
	probe->changed = changed;
	probe->arg = arg;
	stored = agent_load(agent, KEY);
	unproven_from_json(&probe->unproven, stored);
	json_decref(stored);
	return probe;
}

void return_probe_destroy(struct return_probe *probe)
{
	if (!probe)
		return;
	timer_free(probe->timer);
	free(probe);
}
