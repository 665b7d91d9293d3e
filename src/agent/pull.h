/* Fetches spec_url at the start and at each config interval, and pushes it. The loop's thread. */
#ifndef RIPSTOP_AGENT_PULL_H
#define RIPSTOP_AGENT_PULL_H

#include "agent/offload.h"
#include "agent/spec_updates.h"

struct pull_deps {
	struct event_base *loop;
	const char *url;
	int64_t interval;
	struct offload *offload;
	struct specs *specs;
	struct spec_updates *updates;
};

struct pull *pull_create(const struct pull_deps *deps, struct error *err);
/* Call it after offload_stop and spec_updates_destroy. */
void pull_destroy(struct pull *pull);

/* Fetches now, unless that is under way. */
void pull_now(struct pull *pull);
int pull_status(const struct pull *pull, json_t *status);
void pull_metrics(const struct pull *pull, struct buf *out);

#endif
