/*
 * The part behind `probe:`. A probe is started by a request, by the schedule or by the return
 * check (proof.h), and all take turns (turn.h). It runs between the node's own ports (local.h), or
 * with other nodes under a coordinator (sessions.h). What it concludes goes to results.h.
 */
#include "agent/probes/probes.h"

#include <stdlib.h>

#include "agent/probes/routes.h"
#include "agent/probes/schedule.h"
#include "base/metrics.h"
#include "probe/node.h"

struct probes {
	int64_t every, timeout;
	struct peers peers;
	struct turn *turn;
	struct results *results;
	struct local *local;
	struct sessions *sessions;
	struct schedule *schedule;
	struct proof *proof;
	struct probe_routes routes;
};

static int configure(struct probes *probes, const struct yaml *config, struct error *err)
{
	const struct yaml *map = yaml_get(config, "probe"), *timeout = yaml_get(map, "timeout");

	probes->timeout = PROBE_DEFAULT_TIMEOUT;
	if (yaml_map(map, TEXTS("every", "timeout", "peers", "ca"), err) < 0 ||
	    yaml_duration(yaml_get(map, "every"), SECOND, &probes->every, err) < 0 ||
	    yaml_duration(timeout, PROBE_SHORTEST, &probes->timeout, err) < 0)
		return -1;
	if (probes->timeout > PROBE_LONGEST)
		return yaml_error(timeout, err, "expected at most 1h, saw '%.80s'", timeout->text);
	return peers_parse(&probes->peers, config, err);
}

static int check(const struct yaml *config, struct error *err)
{
	struct probes probes = {0};
	int rc = configure(&probes, config, err);

	peers_free(&probes.peers);
	return rc;
}

static int set_up(struct probes *probes, struct agent *agent, struct error *err)
{
	if (!(probes->turn = turn_create(agent, err)) ||
	    !(probes->results = results_create(agent, err)) ||
	    !(probes->local = local_create(agent, probes->turn, probes->results, err)) ||
	    !(probes->sessions = sessions_create(agent, probes->turn, probes->results, err)) ||
	    !(probes->schedule =
		      schedule_create(agent, probes->local, probes->every, probes->timeout, err)))
		return -1;
	peers_locate(&probes->peers, agent_config(agent), agent_snapshot(agent)->hostname);
	if (!(probes->proof =
		      proof_create(&(struct proof_deps){agent, probes->local, probes->results,
							&probes->peers, probes->timeout},
				   err)))
		return -1;
	probes->routes =
		(struct probe_routes){agent, probes->results, probes->local, probes->sessions};
	return probe_routes_serve(&probes->routes, err);
}

static void destroy(void *part)
{
	struct probes *probes = part;

	if (!probes)
		return;
	proof_destroy(probes->proof);
	schedule_destroy(probes->schedule);
	sessions_destroy(probes->sessions);
	local_destroy(probes->local);
	results_destroy(probes->results);
	turn_destroy(probes->turn);
	peers_free(&probes->peers);
	free(probes);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct probes *probes = calloc(1, sizeof *probes);

	if (!probes) {
		error_no_memory(err);
		return NULL;
	}
	if (configure(probes, config, err) == 0 && set_up(probes, agent, err) == 0)
		return probes;
	destroy(probes);
	return NULL;
}

static void on_stopping(void *part)
{
	struct probes *probes = part;

	proof_stopping(probes->proof);
	turn_stop(probes->turn, "the agent is stopping");
}

static void on_judged(void *part, const struct judgement *judgement)
{
	struct probes *probes = part;

	results_judged(probes->results, judgement);
	turn_judged(probes->turn);
}

/* A reset would wait for the helpers' queue pairs, and look like a fault of the link. */
static void on_event(void *part, const json_t *event)
{
	struct probes *probes = part;

	if (text_equal(json_get_text(event, "kind"), "maintenance_started"))
		turn_yield(probes->turn, "a maintenance has started");
}

static void metrics(void *part, struct buf *out)
{
	struct probes *probes = part;

	metrics_single(out, "ripstop_probe_running", "gauge", "Whether the agent runs a probe.",
		       turn_holder(probes->turn) != NULL);
	results_metrics(probes->results, out);
}

static void status(void *part, json_t *json)
{
	struct probes *probes = part;

	if (turn_holder(probes->turn))
		status_note(json, "a probe for %s is running", turn_holder(probes->turn));
	schedule_status(probes->schedule, json);
}

struct probes *probes_of(struct agent *agent)
{
	return agent_part(agent, &probes_part);
}

void probes_job_arrived(struct probes *probes)
{
	schedule_job_arrived(probes->schedule);
	turn_yield(probes->turn, "a job is starting");
}

bool probes_pass_would_end(const struct probes *probes, const struct finding *finding)
{
	return results_pass_would_end(probes->results, finding);
}

int probes_prove(struct probes *probes, const struct strlist *ports, proof_done *done, void *arg,
		 struct error *err)
{
	return proof_start(probes->proof, ports, done, arg, err);
}

const struct part_type probes_part = {
	.keys = TEXTS("probe"),
	.check = check,
	.create = create,
	.destroy = destroy,
	.stopping = on_stopping,
	.judged = on_judged,
	.event = on_event,
	.metrics = metrics,
	.status = status,
};
