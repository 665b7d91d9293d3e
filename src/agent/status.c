#include "agent/status.h"

#include "base/metrics.h"
#include "reader/node.h"

static json_t *status_of_node(const struct status *of)
{
	const struct judgement *judgement = judging_last(of->judging);

	/* clang-format off */
	return json_pack("{s:i, s:o, s:o, s:s, s:o, s:o, s:b, s:{s:s, s:o}, s:[]}",
			 "version", 1,
			 "node", json_text(node_snapshot(of->node)->hostname),
			 "time", json_time(clock_wall()),
			 "verdict", verdict_names[judgement->verdict],
			 "reason", json_text(judgement->reason),
			 "findings", findings_as_json(&judgement->findings),
			 "boot_grace", judgement->in_boot_grace,
			 "agent", "version", RIPSTOP_VERSION, "started", json_time(of->started_at),
			 "notes");
	/* clang-format on */
}

json_t *status_to_json(const struct status *of)
{
	json_t *status = status_of_node(of);

	if (!status || reload_status(of->reload, status) < 0 ||
	    specs_status(of->specs, status) < 0 || spec_updates_status(of->updates, status) < 0 ||
	    api_status(of->api, status) < 0 || (of->pull && pull_status(of->pull, status) < 0) ||
	    judging_status(of->judging, status) < 0 || recorder_status(of->recorder, status) < 0 ||
	    sweeps_status(of->sweeps, status) < 0) {
		json_decref(status);
		return NULL;
	}
	parts_status(of->parts, status);
	return json_unless_failed(status, maintenance_status(of->maintenance, status));
}

void status_metrics(const struct status *of, struct buf *out)
{
	metrics_family(out, "ripstop_build_info", "gauge", "The agent's version.");
	metrics_u64(out, "ripstop_build_info", LABELS("version", RIPSTOP_VERSION), 1);
	metrics_family(out, "ripstop_start_time_seconds", "gauge", "When the agent started.");
	metrics_u64(out, "ripstop_start_time_seconds", NULL, (uint64_t)(of->started_at / SECOND));
	metrics_single(out, "ripstop_maintenance", "gauge", "1 while the node is in maintenance.",
		       maintenance_is_on(of->maintenance));
	reload_metrics(of->reload, out);
	specs_metrics(of->specs, out);
	if (of->pull)
		pull_metrics(of->pull, out);
	recorder_metrics(of->recorder, out);
	sweeps_metrics(of->sweeps, out);
	parts_metrics(of->parts, out);
}
