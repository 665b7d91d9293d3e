/* The member "ports": each port, with its adapter and its counters. */
#include "render/json_writer.h"
#include "source/rdma/output.h"
#include "spec/spec.h"

static void put_priorities(struct buf *out, const char *name, int mask)
{
	if (mask == UNKNOWN)
		return;
	json_open(out, name, '[');
	for (int priority = 0; priority < PRIORITIES; priority++)
		if (mask >> priority & 1)
			json_put_number(out, NULL, priority);
	buf_putc(out, ']');
}

static void put_reading(struct buf *out, const char *name, const struct cable_reading *reading)
{
	json_put_key(out, name);
	if (reading->known)
		buf_printf(out, "%.6g", reading->value);
	else
		buf_puts(out, "null");
}

static void put_lanes(struct buf *out, const char *name, const struct cable_reading *lanes)
{
	json_open(out, name, '[');
	for (int lane = 0; lane < CABLE_MAX_LANES && lanes[lane].known; lane++)
		put_reading(out, NULL, &lanes[lane]);
	buf_putc(out, ']');
}

static void put_cable(struct buf *out, const struct cable *cable)
{
	json_open(out, "cable", '{');
	json_put_text(out, "vendor", cable->vendor);
	json_put_text(out, "part", cable->part);
	json_put_text(out, "serial", cable->serial);
	put_reading(out, "celsius", &cable->celsius);
	put_lanes(out, "rx_milliwatts", cable->rx_milliwatts);
	put_lanes(out, "tx_milliwatts", cable->tx_milliwatts);
	buf_putc(out, '}');
}

static void put_members(struct buf *out, const struct port *port)
{
	json_open(out, "bond_members", '[');
	for (size_t i = 0; i < port->member_count; i++) {
		json_open(out, NULL, '{');
		json_put_text(out, "netdev", port->members[i].netdev);
		json_put_text(out, "pci", port->members[i].pci);
		json_put_bool(out, "up", port->members[i].up);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}

static void put_counters(struct buf *out, const struct port *port)
{
	json_open(out, "counters", '{');
	for (size_t i = 0; i < port->counter_count; i++) {
		const struct counter *counter = &port->counters[i];

		if (port_counter_is_shadowed(port, counter))
			continue;
		json_put_key(out, counter->name);
		if (counter->known)
			buf_u64(out, counter->value);
		else
			buf_puts(out, "null");
	}
	buf_putc(out, '}');
}

static void put_rates(struct buf *out, const struct port *port)
{
	static const char *const traffic[] = {"receive_bits_per_second",
					      "transmit_bits_per_second"};

	json_open(out, "rates", '{');
	for (size_t i = 0; i < port->counter_count; i++)
		if (!port_counter_is_shadowed(port, &port->counters[i]))
			json_put_number(out, port->counters[i].name, port->counters[i].rate);
	buf_putc(out, '}');
	for (enum direction direction = RECEIVE; direction <= TRANSMIT; direction++) {
		unsigned bytes = 0;
		const struct counter *counter = port_traffic(port, direction, &bytes);

		json_put_number(out, traffic[direction],
				counter ? counter->rate * bytes * 8 : UNKNOWN);
	}
}

static void put_device(struct buf *out, const struct snapshot *snapshot,
		       const struct device *device)
{
	static const char *const roles[] = {"physical", "virtual", "management", "planes"};
	const struct pci_function *function = snapshot_pci(snapshot, device->pci);

	json_put_text(out, "role", roles[device->role]);
	json_put_text(out, "driver", device->driver);
	json_put_text(out, "firmware", device->firmware);
	json_put_text(out, "board", device->board);
	json_put_text(out, "model", device->model);
	json_put_text(out, "node_guid", device->guid);
	json_put_text(out, "serial", device->serial);
	json_put_text(out, "part", device->part);
	json_open(out, "resources", '{');
	for (int i = 0; i < RESOURCE_COUNT; i++)
		json_put_number(out, resource_names[i], (double)device->resources[i]);
	buf_putc(out, '}');
	if (device->jobs[0])
		json_put_new(out, "jobs", words_to_json(device->jobs));
	if (function) {
		json_open(out, "pcie", '{');
		json_put_link(out, function);
		buf_putc(out, '}');
	}
}

static void put_port(struct buf *out, const struct port *port)
{
	json_put_text(out, "netdev", port->netdev);
	json_put_text(out, "state", port->state);
	json_put_text(out, "phys_state", port->phys_state);
	json_put_text(out, "link_layer", link_layer_name(port->link_layer));
	json_put_number(out, "rate_gbps", port->rate_gbps);
	if (port->is_representor)
		json_put_bool(out, "representor", true);
	json_put_number(out, "mtu", port->mtu);
	json_put_text(out, "guid", port->guid);
	json_put_number(out, "lid", port->lid);
	json_put_bool(out, "roce_v2_gid", port->roce_v2_gid);
	put_priorities(out, "pfc", port->pfc);
	put_priorities(out, "ecn", port->ecn);
	json_put_new(out, "far_end", far_end_to_json(&port->far_end));
	if (port->member_count)
		put_members(out, port);
	if (port->cable.present)
		put_cable(out, &port->cable);
}

void rdma_write_json(struct buf *out, const struct node_view *view)
{
	const struct snapshot *snapshot = view->snapshot;
	const struct spec *spec = view->spec;

	json_open(out, "ports", '[');
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (const struct port *port = device->ports;
		     port && port < device->ports + device->port_count; port++) {
			const struct spec_group *group =
				spec_group_of(spec, snapshot, device, port);

			json_open(out, NULL, '{');
			json_put_text(out, "device", device->name);
			json_put_number(out, "port", port->number);
			json_put_text(out, "pci", device->pci);
			json_put_text(out, "group", group ? group->name : NULL);
			json_put_bool(out, "judged", spec_covers(spec, snapshot, device, port));
			put_port(out, port);
			put_device(out, snapshot, device);
			put_counters(out, port);
			if (view->with_rates)
				put_rates(out, port);
			buf_putc(out, '}');
		}
	}
	buf_putc(out, ']');
}
