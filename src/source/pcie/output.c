/* The JSON and the series of GPUs, adapters, and the bridges above them. */
#include "base/array.h"
#include "base/text.h"
#include "model/topology.h"
#include "render/json_writer.h"
#include "render/series.h"
#include "source/pcie/learn.h"
#include "source/source.h"

static const char *const kinds[] = {
	[PCI_BRIDGE] = "bridge", [PCI_GPU] = "gpu", [PCI_ADAPTER] = "adapter"};

static void write_json(struct buf *out, const struct node_view *view)
{
	const struct snapshot *snapshot = view->snapshot;

	json_open(out, "pci", '[');
	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *function = &snapshot->pci[i];
		const struct pci_function *parent = pci_parent(snapshot, function);
		const struct device *adapter =
			function->kind == PCI_GPU ? gpu_adapter(snapshot, function) : NULL;

		json_open(out, NULL, '{');
		json_put_text(out, "address", function->address);
		json_put_text(out, "kind", kinds[function->kind]);
		json_put_text(out, "parent", parent ? parent->address : NULL);
		json_put_bool(out, "link_end", function->link_end);
		json_put_link(out, function);
		if (adapter)
			json_put_text(out, "adapter", adapter->name);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}

enum property { SPEED, BEST_SPEED, WIDTH, BEST_WIDTH, READ_REQUEST, ATS, ACS, NUMA_NODE, PRESENT };

static const struct {
	const char *name, *help;
} families[] = {
	[SPEED] = {"ripstop_pcie_link_speed_gts", "The speed of the link above it, in GT/s."},
	[BEST_SPEED] = {"ripstop_pcie_link_best_speed_gts", "The most that both ends can do."},
	[WIDTH] = {"ripstop_pcie_link_width", "The lanes of the link above it."},
	[BEST_WIDTH] = {"ripstop_pcie_link_best_width", "The most lanes that both ends have."},
	[READ_REQUEST] = {"ripstop_pcie_max_read_request_bytes", "Its largest read request."},
	[ATS] = {"ripstop_pcie_ats_enabled", "Whether address translation services are on."},
	[ACS] = {"ripstop_pcie_acs_redirect", "Whether ACS redirects peer-to-peer traffic."},
	[NUMA_NODE] = {"ripstop_pcie_numa_node", "The NUMA node that it belongs to."},
	[PRESENT] = {"ripstop_pcie_present", "0 if it has fallen off the bus."},
};

static double value_of(const struct snapshot *snapshot, const struct pci_function *function,
		       enum property property)
{
	switch (property) {
	case SPEED:
		return function->link_end ? function->speed : UNKNOWN;
	case BEST_SPEED:
		return function->link_end ? pci_best_speed(snapshot, function) : UNKNOWN;
	case WIDTH:
		return function->link_end ? function->width : UNKNOWN;
	case BEST_WIDTH:
		return function->link_end ? pci_best_width(snapshot, function) : UNKNOWN;
	case READ_REQUEST:
		return function->max_read_request;
	case ATS:
		return function->ats;
	case ACS:
		return function->acs_redirect;
	case NUMA_NODE:
		return function->numa_node;
	default:
		return !function->fallen;
	}
}

static void put_info(struct series *series, const struct snapshot *snapshot)
{
	series_family(series, "ripstop_pcie_info", "A GPU, an adapter, or a bridge above one.");
	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *function = &snapshot->pci[i];
		const struct pci_function *parent = pci_parent(snapshot, function);
		const struct device *device = function->kind == PCI_GPU
						      ? gpu_adapter(snapshot, function)
						      : pci_device(snapshot, function);

		series_known(series, NULL,
			     LABELS("pci", function->address, "kind", kinds[function->kind],
				    "parent", parent ? parent->address : "", "device",
				    device ? device->name : ""),
			     1);
	}
}

static void put_errors(struct series *series, const struct snapshot *snapshot)
{
	const struct pci_function *pci = snapshot->pci;

	series_family(series, "ripstop_pcie_errors_total", "Errors reported by AER.");
	for (size_t i = 0; i < snapshot->pci_count; i++)
		for (int kind = 0; kind < AER_COUNT; kind++)
			series_known(series, NULL,
				     LABELS("pci", pci[i].address, "type", aer_names[kind]),
				     (double)pci[i].aer[kind]);
}

static void put_gpus(struct buf *out, const struct snapshot *snapshot)
{
	int count = 0;

	for (size_t i = 0; i < snapshot->pci_count; i++)
		count += snapshot->pci[i].kind == PCI_GPU && !snapshot->pci[i].fallen;
	if (snapshot->pci_listed)
		metrics_single(out, "ripstop_gpus", "gauge", "GPUs that are on the bus.", count);
}

static void write_metrics(struct series *series, const struct node_view *view)
{
	const struct snapshot *snapshot = view->snapshot;

	put_gpus(series->out, snapshot);
	put_info(series, snapshot);
	for (size_t family = 0; family < COUNT(families); family++) {
		series_family(series, families[family].name, families[family].help);
		for (size_t i = 0; i < snapshot->pci_count; i++)
			series_known(series, NULL, LABELS("pci", snapshot->pci[i].address),
				     value_of(snapshot, &snapshot->pci[i], (enum property)family));
	}
	put_errors(series, snapshot);
}

static void summarise(struct buf *line, const struct node_view *view)
{
	size_t gpus = snapshot_gpu_count(view->snapshot);

	if (gpus)
		buf_printf(line, ", %zu GPU%s", gpus, gpus == 1 ? "" : "s");
}

const struct source_output pcie_output = {
	.json = write_json,
	.summary = summarise,
	.metrics = write_metrics,
	.learn = pcie_learn,
};
