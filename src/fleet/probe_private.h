/* What the files of a probe's coordinator share. The thread of fleet_probe_run. */
#ifndef RIPSTOP_FLEET_PROBE_PRIVATE_H
#define RIPSTOP_FLEET_PROBE_PRIVATE_H

#include "fleet/probe.h"

#define PROBE_BAD_ANSWER "its agent's answer makes no sense"

struct coordinator {
	struct fleet fleet; /* with the timeout of a step */
	const struct probe_order *order;
	struct fleet_probe *probe;
	char session[32];
	int64_t last_start; /* no step begins after this, so that it ends before the sessions do */
};

static inline bool coordinator_is_cancelled(const struct coordinator *coordinator)
{
	return coordinator->order->cancel && atomic_load(coordinator->order->cancel);
}

/* From the nodes' ports, once they have been read. */
int probe_make_plan(struct fleet_probe *probe, struct error *err);
/* Gives a common rail to ports that their names would leave without a partner. */
int probe_match_rails(struct fleet_probe *probe, struct error *err);
/* Plays and records every round of the plan, unless time is up or it is cancelled. */
int probe_play_rounds(const struct coordinator *coordinator, struct error *err);
/* Fills in the ports' conclusions and the nodes' findings. */
int probe_draw_conclusions(struct fleet_probe *probe, struct error *err);
/* Gives each agent its ports' conclusions, and completes the findings from its verdict. */
int probe_send_conclusions(const struct fleet *fleet, struct fleet_probe *probe, struct error *err);

#endif
