/* The enforcer's part of GET /metrics and GET /v1/status. The loop's thread. */
#ifndef RIPSTOP_AGENT_ENFORCER_REPORT_H
#define RIPSTOP_AGENT_ENFORCER_REPORT_H

#include "agent/enforcer/scheduler_sync.h"

void enforcer_report_metrics(struct scheduler_sync *const *syncs, size_t count, struct buf *out);
/* `waits_for` is what keeps the node out with any scheduler, or NULL. */
void enforcer_report_status(const struct scheduler_sync *sync, const struct enforce_facts *facts,
			    const char *waits_for, json_t *status);

#endif
