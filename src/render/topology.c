
#include "model/topology.h"
#include "base/table.h"
#include "base/text.h"
#include "render/report.h"
#include "render/style.h"
#include "source/source.h"

struct drawing {
	struct buf *out;
	const struct snapshot *snapshot;
	bool colour;
};

static void put_port(struct buf *out, const struct port *port)
{
	struct phrase far_end = far_end_phrase(&port->far_end);

	buf_printf(out, "  %s %s", port->name, port->state);
	if (port_is_up(port) == 1 && port->rate_gbps > 0)
		buf_printf(out, " %g Gb/s", port->rate_gbps);
	if (far_end.text[0])
		buf_printf(out, " -> %s", far_end.text);
}

static void put_problem(const struct drawing *drawing, const struct pci_function *function)
{
	const struct snapshot *snapshot = drawing->snapshot;
	struct phrase best =
		link_phrase(pci_best_speed(snapshot, function), pci_best_width(snapshot, function));
	char text[200] = "";

	if (function->fallen)
		TEXT_SET(text, "  ! has fallen off the bus");
	else if (function->hung_file[0])
		TEXT_SET(text, "  ! does not answer");
	else if (pci_link_is_slow(snapshot, function) || pci_link_is_narrow(snapshot, function))
		TEXT_FORMAT(text, "  ! weak link: both ends can do %s", best.text);
	if (text[0])
		put_painted(drawing->out, drawing->colour, RED, text);
}

static void put_function(const struct drawing *drawing, const struct pci_function *function)
{
	const struct device *device = pci_device(drawing->snapshot, function);
	struct phrase link = link_phrase(function->speed, function->width);
	struct buf *out = drawing->out;

	buf_puts(out, function->address);
	if (function->link_end && link.text[0])
		buf_printf(out, "  %s", link.text);
	if (function->kind == PCI_GPU)
		buf_puts(out, "  GPU");
	else if (function->kind == PCI_BRIDGE && function->link_end)
		buf_puts(out, "  switch");
	else if (function->kind == PCI_BRIDGE && function->parent == UNKNOWN)
		buf_puts(out, "  root port");
	FOR_EACH_SOURCE (source)
		if (source->output->describe_function)
			source->output->describe_function(out, drawing->snapshot,
							  function->address);
	for (size_t i = 0; device && i < device->port_count; i++)
		put_port(out, &device->ports[i]);
	if (function->parent == UNKNOWN && function->numa_node != UNKNOWN)
		buf_printf(out, ", NUMA node %d", function->numa_node);
	if (function->acs_redirect == 1 && function->parent != UNKNOWN)
		buf_puts(out, "  (ACS redirects)");
	put_problem(drawing, function);
	buf_putc(out, '\n');
}

static const struct pci_function *next_child(const struct snapshot *snapshot,
					     const struct pci_function *parent, size_t from)
{
	for (size_t i = from; i < snapshot->pci_count; i++)
		if (pci_parent(snapshot, &snapshot->pci[i]) == parent)
			return &snapshot->pci[i];
	return NULL;
}

static void put_children(const struct drawing *drawing, const struct pci_function *parent,
			 const char *margin)
{
	const struct snapshot *snapshot = drawing->snapshot;

	for (const struct pci_function *child = next_child(snapshot, parent, 0), *next; child;
	     child = next) {
		char deeper[160];

		next = next_child(snapshot, parent, (size_t)(child - snapshot->pci) + 1);
		buf_printf(drawing->out, "%s%s", margin, !parent ? "" : next ? "|- " : "`- ");
		put_function(drawing, child);
		TEXT_FORMAT(deeper, "%s%s", margin, !parent ? "" : next ? "|  " : "   ");
		put_children(drawing, child, deeper);
	}
}

static const char *path_between(const struct snapshot *snapshot, const struct pci_function *a,
				const struct pci_function *b)
{
	if (pci_common_bridge(snapshot, a, b))
		return "PCIe switch";
	if (text_equal(a->bus, b->bus))
		return "root complex";
	if (a->numa_node == UNKNOWN || b->numa_node == UNKNOWN)
		return "processor";
	return a->numa_node == b->numa_node ? "processor" : "across processors";
}

static void put_pairs(struct buf *out, const struct snapshot *snapshot)
{
	struct table table = {0};

	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *gpu = &snapshot->pci[i];
		const struct device *adapter =
			gpu->kind == PCI_GPU ? gpu_adapter(snapshot, gpu) : NULL;

		if (!adapter)
			continue;
		if (!table.columns)
			TABLE_ROW(&table, "GPU", "ADAPTER", "PCI", "THROUGH");
		TABLE_ROW(&table, gpu->address, adapter->name, adapter->pci,
			  path_between(snapshot, gpu, snapshot_pci(snapshot, adapter->pci)));
	}
	if (table.columns) {
		buf_putc(out, '\n');
		table_finish(&table, out);
	}
}

void render_topology(struct buf *out, const struct snapshot *snapshot, bool colour)
{
	put_children(&(struct drawing){out, snapshot, colour}, NULL, "");
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t j = 0; !snapshot_pci(snapshot, device->pci) && j < device->port_count;
		     j++) {
			buf_puts(out, "no PCI address");
			put_port(out, &device->ports[j]);
			buf_putc(out, '\n');
		}
	}
	if (!snapshot->pci_count && !snapshot->device_count)
		buf_puts(out, "No GPU and no RDMA device was found.\n");
	put_pairs(out, snapshot);
}
