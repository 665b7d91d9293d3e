/* The names, labels and values of node_exporter 1.5's InfiniBand collector. */
#include "base/array.h"
#include "base/text.h"
#include "source/rdma/output.h"

#define COUNTER(name, file) \
	"node_infiniband_" name "_total", "From counters/" file ".", file, FROM_COUNTERS
#define LEGACY(name, file) \
	"node_infiniband_legacy_" name "_total", "From counters_ext/" file ".", file, FROM_LEGACY

static const struct family {
	const char *name, *help, *file;
	enum counter_source source;
	unsigned factor;
} families[] = {
	{COUNTER("excessive_buffer_overrun_errors", "excessive_buffer_overrun_errors"), 1},
	{COUNTER("link_downed", "link_downed"), 1},
	{COUNTER("link_error_recovery", "link_error_recovery"), 1},
	{COUNTER("local_link_integrity_errors", "local_link_integrity_errors"), 1},
	{COUNTER("multicast_packets_received", "multicast_rcv_packets"), 1},
	{COUNTER("multicast_packets_transmitted", "multicast_xmit_packets"), 1},
	{COUNTER("port_constraint_errors_received", "port_rcv_constraint_errors"), 1},
	{COUNTER("port_constraint_errors_transmitted", "port_xmit_constraint_errors"), 1},
	{COUNTER("port_data_received_bytes", "port_rcv_data"), 4},
	{COUNTER("port_data_transmitted_bytes", "port_xmit_data"), 4},
	{COUNTER("port_discards_received", "port_rcv_discards"), 1},
	{COUNTER("port_discards_transmitted", "port_xmit_discards"), 1},
	{COUNTER("port_errors_received", "port_rcv_errors"), 1},
	{COUNTER("port_packets_received", "port_rcv_packets"), 1},
	{COUNTER("port_packets_transmitted", "port_xmit_packets"), 1},
	{COUNTER("port_receive_remote_physical_errors", "port_rcv_remote_physical_errors"), 1},
	{COUNTER("port_receive_switch_relay_errors", "port_rcv_switch_relay_errors"), 1},
	{COUNTER("port_transmit_wait", "port_xmit_wait"), 1},
	{COUNTER("symbol_error", "symbol_error"), 1},
	{COUNTER("unicast_packets_received", "unicast_rcv_packets"), 1},
	{COUNTER("unicast_packets_transmitted", "unicast_xmit_packets"), 1},
	{COUNTER("vl15_dropped", "VL15_dropped"), 1},
	{LEGACY("data_received_bytes", "port_rcv_data_64"), 4},
	{LEGACY("data_transmitted_bytes", "port_xmit_data_64"), 4},
	{LEGACY("multicast_packets_received", "port_multicast_rcv_packets"), 1},
	{LEGACY("multicast_packets_transmitted", "port_multicast_xmit_packets"), 1},
	{LEGACY("packets_received", "port_rcv_packets_64"), 1},
	{LEGACY("packets_transmitted", "port_xmit_packets_64"), 1},
	{LEGACY("unicast_packets_received", "port_unicast_rcv_packets"), 1},
	{LEGACY("unicast_packets_transmitted", "port_unicast_xmit_packets"), 1},
};

static bool belongs(const struct counter *counter, const struct family *family)
{
	return counter->source == family->source && text_equal(counter->name, family->file);
}

/*
 * A node's ports usually have the same counters, so the search starts at `hint`, the counter's
 * index in the previous port.
 */
static const struct counter *find(const struct port *port, const struct family *family,
				  size_t *hint)
{
	if (*hint < port->counter_count && belongs(&port->counters[*hint], family))
		return &port->counters[*hint];
	for (size_t i = 0; i < port->counter_count; i++)
		if (belongs(&port->counters[i], family))
			return &port->counters[*hint = i];
	return NULL;
}

static void put_counter(struct series *series, const struct labelled_ports *ports,
			const struct family *family)
{
	size_t hint = 0;

	series_family(series, family->name, family->help);
	for (size_t i = 0; i < ports->count; i++) {
		const struct counter *counter = find(ports->items[i].port, family, &hint);

		if (!counter || !counter->known)
			continue;
		series_start(series, &ports->items[i], NULL);
		series_u64(series, counter->value * family->factor);
	}
}

static void put_states(struct series *series, const struct labelled_ports *ports)
{
	const struct labelled_port *items = ports->items;

	series_family(series, "node_infiniband_state_id", "1 DOWN, 2 INIT, 3 ARMED, 4 ACTIVE.");
	for (size_t i = 0; i < ports->count; i++)
		series_known(series, &items[i], NULL, items[i].port->state_id);
	series_family(series, "node_infiniband_physical_state_id",
		      "2 Polling, 3 Disabled, 5 LinkUp.");
	for (size_t i = 0; i < ports->count; i++)
		series_known(series, &items[i], NULL, items[i].port->phys_state_id);
	series_family(series, "node_infiniband_rate_bytes_per_second", "The link's rate.");
	for (size_t i = 0; i < ports->count; i++)
		series_known(series, &items[i], NULL, items[i].port->sysfs_rate_gbps * 1e9 / 8);
}

static void put_info(struct series *series, const struct snapshot *snapshot)
{
	const struct device *devices = snapshot->devices;

	series_family(series, "node_infiniband_info", "An RDMA device.");
	for (size_t i = 0; i < snapshot->device_count; i++)
		series_known(series, NULL,
			     LABELS("board_id", devices[i].board, "device", devices[i].name,
				    "firmware_version", devices[i].firmware, "hca_type",
				    devices[i].model),
			     1);
}

void rdma_write_node_exporter(struct series *series, const struct node_view *view)
{
	struct labelled_ports ports = labelled_ports_create(view->snapshot, series->out);

	put_info(series, view->snapshot);
	put_states(series, &ports);
	for (size_t i = 0; i < COUNT(families); i++)
		put_counter(series, &ports, &families[i]);
	labelled_ports_free(&ports);
}
