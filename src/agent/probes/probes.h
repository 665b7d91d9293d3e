/* What the part behind `probe:` offers to enforcement. The loop's thread. */
#ifndef RIPSTOP_AGENT_PROBES_PROBES_H
#define RIPSTOP_AGENT_PROBES_PROBES_H

#include "agent/part.h"

/* It is created before the enforcer, and destroyed after it. */
struct probes *probes_of(struct agent *agent);

/* Stops the probe that is running, unless it is forced. It does not wait for that. */
void probes_job_arrived(struct probes *probes);

#endif
