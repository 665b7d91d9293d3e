#include "agent/bodies.h"

#include <stdlib.h>

#include "reader/node.h"
#include "render/metrics.h"
#include "render/report.h"

struct cached {
	struct buf text;
	size_t len;	    /* of the part that holds until the next judgement */
	uint64_t judgement; /* judging_count when it was rendered */
};

struct bodies {
	struct node *node;
	struct judging *judging;
	struct specs *specs;
	const struct status *status;
	struct cached cache[BODIES];
};

struct bodies *bodies_create(struct node *node, struct judging *judging, struct specs *specs,
			     const struct status *status, struct error *err)
{
	struct bodies *bodies = malloc(sizeof *bodies);

	if (bodies)
		*bodies = (struct bodies){node, judging, specs, status};
	else
		error_no_memory(err);
	return bodies;
}

void bodies_destroy(struct bodies *bodies)
{
	for (int i = 0; bodies && i < BODIES; i++)
		buf_free(&bodies->cache[i].text);
	free(bodies);
}

static void render(const struct bodies *bodies, enum body which, struct buf *out)
{
	const struct snapshot *snapshot = node_snapshot(bodies->node);
	const struct judgement *judgement = judging_last(bodies->judging);
	const struct spec *spec = specs_in_force(bodies->specs);
	int64_t wall = judging_time(bodies->judging).wall;

	if (which == BODY_VERDICT)
		render_verdict_json(out, snapshot, spec, judgement, wall);
	else if (which == BODY_PORTS)
		render_ports_json(out, snapshot, spec, wall);
	else if (which == BODY_METRICS)
		render_metrics(out, snapshot, spec, judgement);
	else
		render_exporter(out, (enum source_id)(which - BODY_EXPORTER), snapshot);
}

const struct buf *bodies_get(struct bodies *bodies, enum body which)
{
	struct cached *cached = &bodies->cache[which];
	struct buf *body = &cached->text;

	if (body->failed)
		buf_free(body);
	if (!body->len || cached->judgement != judging_count(bodies->judging)) {
		buf_reset(body);
		render(bodies, which, body);
		cached->len = body->len;
		cached->judgement = judging_count(bodies->judging);
	}
	/* The few series of the agent and its parts change at any time, so they are not cached. */
	if (which == BODY_METRICS) {
		body->len = cached->len;
		status_metrics(bodies->status, body);
	}
	return body;
}
