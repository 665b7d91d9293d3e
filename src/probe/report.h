/* The result of a node's probe, as a verdict, as JSON and as text. Pure; any thread. */
#ifndef RIPSTOP_PROBE_REPORT_H
#define RIPSTOP_PROBE_REPORT_H

#include "model/finding.h"
#include "pairing/plan.h"
#include "probe/setup.h"
#include "source/probe/conclusion.h"

struct probe_report {
	/* The caller sets these, and they must outlast the report. */
	const struct probe_setup *setup;
	struct probe_plan *plan;
	bool timed_out;
	const struct snapshot *snapshot; /* read after the probe, for its counters */
	const struct spec *spec;	 /* may be NULL */

	struct probe_conclusion conclusions[PROBE_MOST_PORTS]; /* for each port of the setup */
	struct judgement judgement;			       /* from the probe's findings alone */
};

/* Fills in the conclusions, and the judgement, which the caller frees with judgement_free. */
int probe_report_judge(struct probe_report *report, struct error *err);
/* The object of `ripstop probe --json`, with a newline. */
void probe_report_json(struct buf *out, const struct probe_report *report, int64_t wall);
/* The members of one of its `paths`, for an object that the caller opens and closes. */
void probe_path_json(struct buf *out, const struct probe_port *ports,
		     const struct probe_path *path);
void probe_report_text(struct buf *out, const struct probe_report *report, bool colour);

#endif
