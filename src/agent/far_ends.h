/*
 * Remembers, across restarts, the switch port at the other end of each cable: a link that is down
 * cannot be asked. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_FAR_ENDS_H
#define RIPSTOP_AGENT_FAR_ENDS_H

#include "agent/recorder.h"

struct far_ends *far_ends_create(struct recorder *recorder, struct error *err);
void far_ends_destroy(struct far_ends *far_ends);

/* Learns from the snapshot, and records an event for each port whose far end has changed. */
void far_ends_update(struct far_ends *far_ends, const struct snapshot *snapshot);
/* Fills in the remembered far end of each finding about a port that lacks one. */
void far_ends_fill(const struct far_ends *far_ends, struct judgement *judgement);

#endif
