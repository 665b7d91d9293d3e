/* The large replies, each rendered at most once for a judgement. The loop's thread. */
#ifndef RIPSTOP_AGENT_BODIES_H
#define RIPSTOP_AGENT_BODIES_H

#include "agent/status.h"
#include "source/table.h"

/* The body of a source's GET /metrics/EXPORTER is BODY_EXPORTER plus the source's id. */
enum body {
	BODY_VERDICT,
	BODY_PORTS,
	BODY_METRICS,
	BODY_EXPORTER,
	BODIES = BODY_EXPORTER + SOURCE_COUNT
};

struct bodies *bodies_create(struct node *node, struct judging *judging, struct specs *specs,
			     const struct status *status, struct error *err);
void bodies_destroy(struct bodies *bodies);

/* Only after the first judgement. Valid until the next call; it has failed if memory ran out. */
const struct buf *bodies_get(struct bodies *bodies, enum body which);

#endif
