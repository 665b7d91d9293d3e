/* The series about RDMA devices and their ports. */
#include "base/array.h"
#include "source/rdma/output.h"
#include "spec/spec.h"

static const char *const digits[] = {"0", "1", "2", "3", "4", "5", "6", "7"};
_Static_assert(CABLE_MAX_LANES <= COUNT(digits), "a lane has no label");

typedef void port_writer(struct series *series, const struct labelled_port *item, int which);

static void put_value(struct series *series, const struct labelled_port *item, double value)
{
	series_known(series, item, NULL, value);
}

static void put_up(struct series *series, const struct labelled_port *item, int which)
{
	put_value(series, item, port_is_up(item->port));
}

static void put_active(struct series *series, const struct labelled_port *item, int which)
{
	put_value(series, item, port_is_active(item->port));
}

static void put_state(struct series *series, const struct labelled_port *item, int physical)
{
	put_value(series, item, physical ? item->port->phys_state_id : item->port->state_id);
}

static void put_link_rate(struct series *series, const struct labelled_port *item, int which)
{
	put_value(series, item, item->port->rate_gbps * 1e9);
}

static void put_mtu(struct series *series, const struct labelled_port *item, int which)
{
	put_value(series, item, item->port->mtu);
}

static void put_carrier_downs(struct series *series, const struct labelled_port *item, int which)
{
	put_value(series, item, (double)item->port->carrier_downs);
}

static void put_gid(struct series *series, const struct labelled_port *item, int which)
{
	put_value(series, item, item->port->roce_v2_gid);
}

static void put_priorities(struct series *series, const struct labelled_port *item, int ecn)
{
	int bits = ecn ? item->port->ecn : item->port->pfc;

	for (int i = 0; bits != UNKNOWN && i < PRIORITIES; i++)
		series_known(series, item, LABELS("priority", digits[i]), bits >> i & 1);
}

static void put_members(struct series *series, const struct labelled_port *item, int which)
{
	const struct bond_member *members = item->port->members;

	for (size_t i = 0; i < item->port->member_count; i++)
		series_known(series, item, LABELS("member", members[i].netdev), members[i].up);
}

static void put_bytes(struct series *series, const struct labelled_port *item, int direction)
{
	unsigned bytes = 0;
	const struct counter *counter = port_traffic(item->port, direction, &bytes);

	if (!counter)
		return;
	series_start(series, item, NULL);
	if (counter->value <= UINT64_MAX / bytes)
		series_u64(series, counter->value * bytes);
	else
		series_real(series, (double)counter->value * bytes);
}

static void put_bit_rate(struct series *series, const struct labelled_port *item, int direction)
{
	unsigned bytes = 0;
	const struct counter *counter = port_traffic(item->port, direction, &bytes);

	if (counter)
		put_value(series, item, counter->rate * bytes * 8);
}

enum { TOTAL, RATE, SATURATED };

static void put_counters(struct series *series, const struct labelled_port *item, int what)
{
	for (size_t i = 0; i < item->port->counter_count; i++) {
		const struct counter *counter = &item->port->counters[i];

		if (!counter->known || port_counter_is_shadowed(item->port, counter) ||
		    (what == RATE && counter->rate < 0) ||
		    (what == SATURATED && !counter_saturated(counter)))
			continue;
		series_start_counter(series, item, counter);
		if (what == RATE)
			series_real(series, counter->rate);
		else
			series_u64(series, what == TOTAL ? counter->value : 1);
	}
}

static void put_cable(struct series *series, const struct labelled_port *item, int which)
{
	const struct cable *cable = &item->port->cable;

	if (cable->present)
		series_known(series, item,
			     LABELS("vendor", cable->vendor, "part", cable->part, "serial",
				    cable->serial),
			     1);
}

static void put_temperature(struct series *series, const struct labelled_port *item, int which)
{
	if (!item->port->cable.celsius.known)
		return;
	series_start(series, item, NULL);
	series_real(series, item->port->cable.celsius.value);
}

static void put_light(struct series *series, const struct labelled_port *item, int direction)
{
	const struct cable *cable = &item->port->cable;
	const struct cable_reading *lanes =
		direction == RECEIVE ? cable->rx_milliwatts : cable->tx_milliwatts;

	for (int i = 0; i < CABLE_MAX_LANES; i++)
		if (lanes[i].known)
			series_known(series, item, LABELS("lane", digits[i]),
				     lanes[i].value / 1000);
}

static const struct {
	const char *name, *help;
	port_writer *write;
	int which;
} families[] = {
	{"ripstop_port_up", "Whether the link is physically up.", put_up},
	{"ripstop_port_active", "Whether the port can carry traffic.", put_active},
	{"ripstop_port_state_id", "1 DOWN, 2 INIT, 3 ARMED, 4 ACTIVE.", put_state, false},
	{"ripstop_port_physical_state_id", "2 Polling, 3 Disabled, 5 LinkUp.", put_state, true},
	{"ripstop_port_link_rate_bps", "The link's rate, in bits a second.", put_link_rate},
	{"ripstop_port_mtu_bytes", "The netdev's MTU.", put_mtu},
	{"ripstop_port_carrier_downs_total", "The netdev's losses of carrier.", put_carrier_downs},
	{"ripstop_port_roce_v2_gid", "Whether it has a routable RoCE v2 GID.", put_gid},
	{"ripstop_port_pfc_enabled", "Whether a priority has flow control.", put_priorities, false},
	{"ripstop_port_ecn_enabled", "Whether a priority has ECN.", put_priorities, true},
	{"ripstop_port_bond_member_up", "Whether a member of the bond is up.", put_members},
	{"ripstop_port_receive_bytes_total", "Bytes received.", put_bytes, RECEIVE},
	{"ripstop_port_transmit_bytes_total", "Bytes transmitted.", put_bytes, TRANSMIT},
	{"ripstop_port_receive_bps", "Bits received a second.", put_bit_rate, RECEIVE},
	{"ripstop_port_transmit_bps", "Bits transmitted a second.", put_bit_rate, TRANSMIT},
	{"ripstop_port_counter_total", "A raw counter, by the kernel's name.", put_counters, TOTAL},
	{"ripstop_port_rate", "A counter's growth a second, between its last two readings.",
	 put_counters, RATE},
	{"ripstop_port_saturated", "1 for a counter that is stuck at its maximum.", put_counters,
	 SATURATED},
	{"ripstop_cable_info", "The module in the port.", put_cable},
	{"ripstop_cable_temperature_celsius", "The module's temperature.", put_temperature},
	{"ripstop_cable_receive_power_watts", "Light received on a lane.", put_light, RECEIVE},
	{"ripstop_cable_transmit_power_watts", "Light sent on a lane.", put_light, TRANSMIT},
};

static void put_info(struct series *series, const struct labelled_port *item,
		     const struct spec_group *group)
{
	const struct device *device = item->device;
	const struct port *port = item->port;

	series_known(series, item,
		     LABELS("netdev", port->netdev, "pci", device->pci, "serial", device->serial,
			    "firmware", device->firmware, "link_layer",
			    link_layer_name(port->link_layer), "group", group ? group->name : "",
			    "far_switch", far_switch_label(&port->far_end), "far_port",
			    port->far_end.port),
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

static void put_ports(struct series *series, const struct snapshot *snapshot,
		      const struct spec *spec)
{
	struct labelled_ports ports = labelled_ports_create(snapshot, series->out);
	const struct labelled_port *items = ports.items;

	series_family(series, "ripstop_port_info", "A port, its adapter, and the far end.");
	for (size_t i = 0; i < ports.count; i++)
		put_info(series, &items[i],
			 spec_group_of(spec, snapshot, items[i].device, items[i].port));
	for (size_t family = 0; family < COUNT(families); family++) {
		series_family(series, families[family].name, families[family].help);
		for (size_t i = 0; i < ports.count; i++)
			families[family].write(series, &items[i], families[family].which);
	}
	labelled_ports_free(&ports);
}

void rdma_write_metrics(struct series *series, const struct node_view *view)
{
	put_devices(series, view->snapshot);
	put_ports(series, view->snapshot, view->spec);
}
