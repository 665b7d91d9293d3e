/* The series about the node as a whole and its findings. Each source adds its own. */
#include "render/metrics.h"

#include "render/series.h"
#include "source/source.h"
#include "spec/spec.h"

static void put_verdict(struct series *series, const struct judgement *judgement)
{
	series_family(series, "ripstop_verdict", "1 for the node's verdict, and 0 for the others.");
	for (int i = 0; verdict_names[i]; i++)
		series_known(series, NULL, LABELS("verdict", verdict_names[i]),
			     (int)judgement->verdict == i);
	metrics_single(series->out, "ripstop_boot_grace", "gauge",
		       "1 while the node has just booted, and alarms wait.",
		       judgement->in_boot_grace);
}

static void put_findings(struct series *series, const struct findings *findings)
{
	const struct finding *f = findings->items;

	series_family(series, "ripstop_finding", "1 for each open finding.");
	for (size_t i = 0; i < findings->count; i++)
		series_known(series, NULL,
			     LABELS("code", f[i].code->name, "severity",
				    severity_names[f[i].severity], "subject", f[i].subject),
			     1);
	series_family(series, "ripstop_finding_info", "The part that an open finding is about.");
	for (size_t i = 0; i < findings->count; i++)
		series_known(series, NULL,
			     LABELS("code", f[i].code->name, "subject", f[i].subject, "device",
				    f[i].device, "netdev", f[i].netdev, "pci", f[i].pci, "serial",
				    f[i].serial, "far_switch", far_switch_label(&f[i].far_end),
				    "far_port", f[i].far_end.port),
			     1);
}

static void put_node(struct series *series, const struct snapshot *snapshot,
		     const struct spec *spec)
{
	series_family(series, "ripstop_node_info", "The machine, and the digest of its spec.");
	series_known(series, NULL,
		     LABELS("node", snapshot->hostname, "machine_uuid", snapshot->uuid, "product",
			    snapshot->product, "kernel", snapshot->kernel, "stack", snapshot->stack,
			    "spec", spec ? spec->digest : ""),
		     1);
}

void render_metrics(struct buf *out, const struct snapshot *snapshot, const struct spec *spec,
		    const struct judgement *judgement)
{
	struct series series = {.out = out};

	put_verdict(&series, judgement);
	put_findings(&series, &judgement->findings);
	put_node(&series, snapshot, spec);
	FOR_EACH_SOURCE (source)
		if (source->output->metrics)
			source->output->metrics(&series, &(struct node_view){snapshot, spec});
}

void render_exporter(struct buf *out, enum source_id id, const struct snapshot *snapshot)
{
	sources[id].output->exporter_metrics(&(struct series){.out = out},
					     &(struct node_view){snapshot});
}
