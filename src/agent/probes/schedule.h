/* Probes the node at an interval, when it is idle. The loop's thread. */
#ifndef RIPSTOP_AGENT_PROBES_SCHEDULE_H
#define RIPSTOP_AGENT_PROBES_SCHEDULE_H

#include "agent/probes/local.h"

/* With an `every` of 0 it does nothing. */
struct schedule *schedule_create(struct agent *agent, struct local *local, int64_t every,
				 int64_t timeout, struct error *err);
void schedule_destroy(struct schedule *schedule);

/* A job may need minutes to open its first queue pair, so no probe starts for a while. */
void schedule_job_arrived(struct schedule *schedule);
void schedule_status(const struct schedule *schedule, json_t *status);

#endif
