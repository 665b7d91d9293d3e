/* Takes what probes conclude into the verdict, the journal and the metrics. The loop's thread. */
#ifndef RIPSTOP_AGENT_PROBES_RESULTS_H
#define RIPSTOP_AGENT_PROBES_RESULTS_H

#include "agent/part.h"
#include "source/probe/conclusion.h"

struct results *results_create(struct agent *agent, struct error *err);
void results_destroy(struct results *results);

/* Raises and clears the ports' findings, records the event, and judges at once. */
int results_conclude(struct results *results, const char *by,
		     const struct probe_conclusion *conclusions, size_t count, struct error *err);
/* Records a probe that ended without a result. */
void results_stopped(struct results *results, const char *by, const char *why);

/* Whether a probe that passes would end this open finding. */
bool results_pass_would_end(const struct results *results, const struct finding *finding);

/* Call it after each judgement. */
void results_judged(struct results *results, const struct judgement *judgement);
void results_metrics(const struct results *results, struct buf *out);

#endif
