/* The series about the node as a whole, its findings, its devices and its modules. */
#include "render/metrics/series.h"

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

static void put_devices(struct series *series, const struct snapshot *snapshot)
{
	const struct device *devices = snapshot->devices;

	series_family(series, "ripstop_device_info", "An RDMA device.");
	for (size_t i = 0; i < snapshot->device_count; i++)
		series_known(series, NULL,
			     LABELS("device", devices[i].name, "pci", devices[i].pci, "driver",
				    devices[i].driver, "model", devices[i].model, "board",
				    devices[i].board, "part", devices[i].part, "guid",
				    devices[i].guid),
			     1);
	series_family(series, "ripstop_device_responsive",
		      "0 while a read of the device hangs; its other series are then from before.");
	for (size_t i = 0; i < snapshot->device_count; i++)
		series_known(series, NULL, LABELS("device", devices[i].name),
			     !devices[i].hung_file[0]		? 1
			     : stall_is_fault(devices[i].stall) ? 0
								: UNKNOWN);
	series_family(series, "ripstop_device_resources", "RDMA objects in use.");
	for (size_t i = 0; i < snapshot->device_count; i++)
		for (int kind = 0; kind < RESOURCE_COUNT; kind++)
			series_known(
				series, NULL,
				LABELS("device", devices[i].name, "resource", resource_names[kind]),
				(double)devices[i].resources[kind]);
}

static void put_modules(struct series *series, const struct snapshot *snapshot)
{
	const struct module *modules = snapshot->modules;

	series_family(series, "ripstop_module_loaded", "Whether a kernel module is loaded.");
	for (size_t i = 0; i < snapshot->module_count; i++)
		series_known(series, NULL,
			     LABELS("module", modules[i].name, "version", modules[i].version),
			     modules[i].loaded);
}

void render_metrics(struct buf *out, const struct snapshot *snapshot, const struct spec *spec,
		    const struct judgement *judgement)
{
	struct series series = {.out = out};

	put_verdict(&series, judgement);
	put_findings(&series, &judgement->findings);
	put_node(&series, snapshot, spec);
	put_devices(&series, snapshot);
	render_port_series(&series, snapshot, spec);
	render_pcie_series(&series, snapshot);
	put_modules(&series, snapshot);
}
