/*
 * Seconds of traffic cannot disprove errors that are counted by the hour. So a probe that passes
 * ends a `counter_rate` or a `link_flap` only if the port has had another cable since. This
 * remembers, across restarts, which cable each of those findings was about. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_PROBES_CABLES_H
#define RIPSTOP_AGENT_PROBES_CABLES_H

#include "agent/part.h"

struct cables {
	struct agent *agent;
	json_t *serials; /* by "CODE PORT" */
};

int cables_load(struct cables *cables, struct agent *agent, struct error *err);
void cables_free(struct cables *cables);

/* Notes the cables of new findings, and forgets those of findings that have cleared. */
void cables_follow(struct cables *cables, const struct judgement *judgement);
/* Whether such a finding is open, and both serial numbers are known and differ. */
bool cables_changed(const struct cables *cables, const struct code *code, const char *port);

#endif
