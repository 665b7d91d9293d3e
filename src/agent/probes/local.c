#include "agent/probes/local.h"

#include <stdlib.h>

#include "agent/config.h"
#include "base/text.h"
#include "probe/node.h"

struct local {
	struct agent *agent;
	struct turn *turn;
	struct results *results;
	struct local_order order;

	/* The worker owns these while it runs. */
	struct probe_run run;
	struct probe_plan *plan;
	struct error error;
};

static void work(void *arg, const atomic_bool *stopping)
{
	struct local *local = arg;

	local->plan = probe_node(&local->run, &local->error);
}

static int conclude(struct local *local, struct probe_report *report, struct error *err)
{
	const char *stopped = turn_why_stopped(local->turn);

	if (stopped || !local->plan)
		return error_set(err, "%s", stopped ? stopped : local->error.text);
	if (probe_report_judge(report, err) < 0)
		return -1;
	return results_conclude(local->results, turn_holder(local->turn), report->conclusions,
				report->setup->count, err);
}

static void finish(void *arg)
{
	struct local *local = arg;
	struct probe_setup *setup = local->run.setup;
	struct probe_report report = {
		.setup = setup,
		.plan = local->plan,
		.timed_out = local->run.timed_out,
		.snapshot = agent_snapshot(local->agent),
		.spec = agent_spec(local->agent),
	};
	struct error err;
	int rc = conclude(local, &report, &err);

	if (rc < 0)
		results_stopped(local->results, turn_holder(local->turn), err.text);
	local->plan = NULL;
	turn_end(local->turn);
	local->order.done(local->order.arg, rc < 0 ? NULL : &report, rc < 0 ? err.text : NULL);
	judgement_free(&report.judgement);
	probe_plan_destroy(report.plan);
	free(setup);
}

static void on_ready(void *arg, struct probe_setup *setup)
{
	struct local *local = arg;

	local->run = (struct probe_run){setup, agent_config(local->agent)->root,
					local->order.timeout, turn_stopping(local->turn)};
	if (!setup || agent_offload(local->agent, work, finish, local, &local->error) < 0)
		finish(local);
}

int local_start(struct local *local, const struct local_order *order, struct error *err)
{
	struct turn_request request = {.force = order->force, .ready = on_ready, .arg = local};

	TEXT_SET(request.by, order->by);
	if (turn_begin(local->turn, &request, err) < 0)
		return -1;
	local->order = *order;
	return 0;
}

struct local *local_create(struct agent *agent, struct turn *turn, struct results *results,
			   struct error *err)
{
	struct local *local = malloc(sizeof *local);

	if (local)
		*local = (struct local){agent, turn, results};
	else
		error_no_memory(err);
	return local;
}

void local_destroy(struct local *local)
{
	free(local);
}
