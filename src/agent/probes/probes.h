/* What the part behind `probe:` offers to enforcement. The loop's thread. */
#ifndef RIPSTOP_AGENT_PROBES_PROBES_H
#define RIPSTOP_AGENT_PROBES_PROBES_H

#include "agent/probes/proof.h"

/* It is created before the enforcer, and destroyed after it. */
struct probes *probes_of(struct agent *agent);

/* Stops the probe that is running, unless it is forced. It does not wait for that. */
void probes_job_arrived(struct probes *probes);
/* Whether a probe that passes would end this open finding. */
bool probes_pass_would_end(const struct probes *probes, const struct finding *finding);
/* See proof_start. */
int probes_prove(struct probes *probes, const struct strlist *ports, proof_done *done, void *arg,
		 struct error *err);

#endif
