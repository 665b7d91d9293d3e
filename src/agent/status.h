/* What the agent says about itself, in GET /v1/status and GET /metrics. The loop's thread. */
#ifndef RIPSTOP_AGENT_STATUS_H
#define RIPSTOP_AGENT_STATUS_H

#include "agent/api.h"
#include "agent/maintenance.h"
#include "agent/parts.h"
#include "agent/pull.h"
#include "agent/reload.h"
#include "agent/sweeps.h"

/* The modules that contribute. */
struct status {
	int64_t started_at; /* wall clock */
	struct node *node;
	struct recorder *recorder;
	struct judging *judging;
	struct api *api;
	struct maintenance *maintenance;
	struct specs *specs;
	struct spec_updates *updates;
	struct pull *pull; /* NULL without spec_url */
	struct sweeps *sweeps;
	struct reload *reload;
	struct parts *parts;
};

/* NULL without memory. */
json_t *status_to_json(const struct status *of);
/* Appends the series about the agent itself, and those of its parts. */
void status_metrics(const struct status *of, struct buf *out);

#endif
