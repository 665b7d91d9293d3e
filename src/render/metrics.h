/*
 * A snapshot in Prometheus's text format. What is unknown is left out, never written as zero.
 * Both functions append to `out`, and fail it if memory runs out. Any thread.
 */
#ifndef RIPSTOP_RENDER_METRICS_H
#define RIPSTOP_RENDER_METRICS_H

#include "base/metrics.h"
#include "model/finding.h"
#include "source/table.h"

struct spec;

/*
 * The node's part of GET /metrics: the verdict, the findings, and each source's series. `spec` may
 * be NULL. The agent appends the series about itself.
 */
void render_metrics(struct buf *out, const struct snapshot *snapshot, const struct spec *spec,
		    const struct judgement *judgement);

/* GET /metrics/EXPORTER: the source's values under the names of the exporter that it replaces. */
void render_exporter(struct buf *out, enum source_id id, const struct snapshot *snapshot);

#endif
