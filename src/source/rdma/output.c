/* The table of ports that `ripstop check` prints, and the list of this source's outputs. */
#include "source/rdma/output.h"

#include "base/table.h"
#include "base/text.h"
#include "render/style.h"
#include "source/rdma/learn.h"
#include "spec/spec.h"

static const char *group_cell(const struct snapshot *snapshot, const struct spec *spec,
			      const struct device *device, const struct port *port)
{
	const struct spec_group *group = spec_group_of(spec, snapshot, device, port);

	if (group || spec_covers(spec, snapshot, device, port))
		return group ? group->name : "";
	if (device->role == ROLE_MANAGEMENT)
		return "(management)";
	if (spec_ignores_port(spec, device, port))
		return "(ignored)";
	if (device->role == ROLE_PLANES)
		return "(plane)";
	return port->is_representor ? "(representor)" : "(virtual)";
}

static void add_port(struct table *table, const struct snapshot *snapshot, const struct spec *spec,
		     const struct device *device, const struct port *port)
{
	const struct pci_function *function = snapshot_pci(snapshot, device->pci);
	struct phrase link = {""};
	char state[64], rate[16] = "?", mtu[16] = "";

	TEXT_SET(state, port->state[0] ? port->state : "?");
	if (port->phys_state[0] &&
	    (port_is_active(port) != 1 || !text_equal(port->phys_state, "LinkUp")))
		TEXT_APPEND(state, "/%s", port->phys_state);
	/* The kernel goes on showing a rate for a port that is down. */
	if (port_is_up(port) == false)
		TEXT_SET(rate, "-");
	else if (port->rate_gbps >= 0)
		TEXT_FORMAT(rate, "%g", port->rate_gbps);
	if (port->mtu >= 0)
		TEXT_FORMAT(mtu, "%d", port->mtu);
	if (function)
		link = link_phrase(function->speed, function->width);
	TABLE_ROW(table, port->name, group_cell(snapshot, spec, device, port), state, rate,
		  port->link_layer == LINK_ETHERNET ? "Eth"
		  : port->link_layer		    ? "IB"
						    : "",
		  port->netdev, mtu, device->pci, link.text, device->firmware);
}

static void write_table(struct buf *out, const struct node_view *view)
{
	const struct snapshot *snapshot = view->snapshot;
	struct table table = {.right = 1 << 3 | 1 << 6};

	if (!snapshot->device_count)
		return;
	TABLE_ROW(&table, "PORT", "GROUP", "STATE", "Gb/s", "LINK", "NETDEV", "MTU", "PCI", "PCIe",
		  "FIRMWARE");
	for (size_t i = 0; i < snapshot->device_count; i++)
		for (size_t j = 0; j < snapshot->devices[i].port_count; j++)
			add_port(&table, snapshot, view->spec, &snapshot->devices[i],
				 &snapshot->devices[i].ports[j]);
	buf_putc(out, '\n');
	table_finish(&table, out);
}

const struct source_output rdma_output = {
	.json = rdma_write_json,
	.table = write_table,
	.top = rdma_write_top,
	.metrics = rdma_write_metrics,
	.exporter_path = "/metrics/node_exporter",
	.exporter_metrics = rdma_write_node_exporter,
	.learn = rdma_learn,
};
