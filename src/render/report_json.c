#include "base/clock.h"
#include "render/json_writer.h"
#include "render/report.h"
#include "source/source.h"

static void put_node(struct buf *out, const struct node_view *view)
{
	const struct snapshot *snapshot = view->snapshot;

	json_put_text(out, "product", snapshot->product);
	json_put_text(out, "kernel", snapshot->kernel);
	json_put_text(out, "stack", snapshot->stack);
	json_put_bool(out, "needs_root", snapshot->needs_root);
	FOR_EACH_SOURCE (source)
		if (source->output->json)
			source->output->json(out, view);
}

static void put_head(struct buf *out, const struct snapshot *snapshot, int64_t wall)
{
	buf_puts(out, "{\"version\":1");
	json_put_text(out, "node", snapshot->hostname);
	json_put_text(out, "time", clock_format(wall).text);
}

void render_verdict_json(struct buf *out, const struct snapshot *snapshot, const struct spec *spec,
			 const struct judgement *judgement, int64_t wall)
{
	put_head(out, snapshot, wall);
	json_put_text(out, "verdict", verdict_names[judgement->verdict]);
	json_put_text(out, "reason", judgement->reason);
	json_put_bool(out, "has_spec", judgement->has_spec);
	json_put_bool(out, "boot_grace", judgement->in_boot_grace);
	json_put_findings(out, &judgement->findings);
	put_node(out, &(struct node_view){snapshot, spec});
	buf_puts(out, "}\n");
}

void render_ports_json(struct buf *out, const struct snapshot *snapshot, const struct spec *spec,
		       int64_t wall)
{
	put_head(out, snapshot, wall);
	put_node(out, &(struct node_view){snapshot, spec, .with_rates = true});
	buf_puts(out, "}\n");
}
