/* Turns what a probe concluded into findings. Pure; the thread that owns the memory. */
#ifndef RIPSTOP_SOURCE_PROBE_FINDINGS_H
#define RIPSTOP_SOURCE_PROBE_FINDINGS_H

#include "judge/judge.h"
#include "source/probe/conclusion.h"

/* Returns whether the conclusion is a finding. Its severity is before the spec's, and no part is
 * named. */
bool probe_finding(const struct probe_conclusion *conclusion, struct finding *finding);

/*
 * Raises and ends the port's held findings, for the next judgement. A port that was not tested
 * keeps its own, and unclear evidence never replaces a finding that blames the port.
 */
int probe_conclude(struct judge_memory *memory, const struct probe_conclusion *conclusion,
		   struct error *err);

/*
 * Without an agent: the findings that one would raise for this node, worst first, with the spec's
 * severities and the parts' names. `spec` may be NULL. Free them with findings_free.
 */
int probe_findings(const struct snapshot *snapshot, const struct spec *spec,
		   const struct probe_conclusion *conclusions, size_t count,
		   struct findings *findings, struct error *err);

#endif
