/*
 * A maintenance window, in which faults are expected. It survives a restart of the agent, and ends
 * when its time is up. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_MAINTENANCE_H
#define RIPSTOP_AGENT_MAINTENANCE_H

#include "agent/judging.h"

#define MAINTENANCE_MAX (30 * DAY)

enum { MAINTENANCE_MAX_REASON = 255 };

struct maintenance *maintenance_create(struct event_base *loop, struct recorder *recorder,
				       struct judging *judging, struct error *err);
void maintenance_destroy(struct maintenance *maintenance);

/* Replaces any current window. With `drain` the node is taken out. `by` says who asked. */
void maintenance_start(struct maintenance *maintenance, int64_t duration, const char *reason,
		       bool drain, const char *by);
/* Returns whether a window was open. */
bool maintenance_end(struct maintenance *maintenance, const char *by);

bool maintenance_is_on(const struct maintenance *maintenance);
bool maintenance_drains(const struct maintenance *maintenance);
/* "" outside maintenance. */
const char *maintenance_reason(const struct maintenance *maintenance);

/* Call it after parts_status: it takes the progress of a drain from the member "enforce". */
int maintenance_status(const struct maintenance *maintenance, json_t *status);

#endif
