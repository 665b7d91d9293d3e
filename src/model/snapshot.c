#include "model/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

const char *const resource_names[RESOURCE_COUNT] = {"qp", "cq", "mr", "pd", "cm_id", "ctx"};
const char *const aer_names[AER_COUNT] = {"correctable", "nonfatal", "fatal"};

void snapshot_init(struct snapshot *snapshot)
{
	*snapshot = (struct snapshot){.uptime = UNKNOWN};
}

void device_init(struct device *device, const char *name)
{
	*device = (struct device){0};
	TEXT_SET(device->name, name);
	for (int i = 0; i < RESOURCE_COUNT; i++)
		device->resources[i] = UNKNOWN;
}

void port_init(struct port *port, const char *device, int number)
{
	*port = (struct port){
		.number = number,
		.state_id = UNKNOWN,
		.phys_state_id = UNKNOWN,
		.rate_gbps = UNKNOWN,
		.sysfs_rate_gbps = UNKNOWN,
		.lid = UNKNOWN,
		.mtu = UNKNOWN,
		.carrier_downs = UNKNOWN,
		.roce_v2_gid = UNKNOWN,
		.pfc = UNKNOWN,
		.ecn = UNKNOWN,
	};
	TEXT_FORMAT(port->name, "%s:%d", device, number);
}

void pci_function_init(struct pci_function *function, const char *address, enum pci_kind kind)
{
	*function = (struct pci_function){
		.kind = kind,
		.parent = UNKNOWN,
		.vendor = UNKNOWN,
		.id = UNKNOWN,
		.numa_node = UNKNOWN,
		.speed = UNKNOWN,
		.max_speed = UNKNOWN,
		.width = UNKNOWN,
		.max_width = UNKNOWN,
		.aer = {UNKNOWN, UNKNOWN, UNKNOWN},
		.max_read_request = UNKNOWN,
		.ats = UNKNOWN,
		.acs_redirect = UNKNOWN,
	};
	TEXT_SET(function->address, address);
}

void device_free(struct device *device)
{
	for (size_t i = 0; i < device->port_count; i++)
		free(device->ports[i].counters);
	free(device->ports);
	device->ports = NULL;
	device->port_count = 0;
}

int device_copy(struct device *to, const struct device *from)
{
	int rc;

	*to = *from;
	rc = ARRAY_COPY(to->ports, from->ports, from->port_count);
	for (to->port_count = 0; rc == 0 && to->port_count < from->port_count; to->port_count++) {
		struct port *port = &to->ports[to->port_count];

		rc = ARRAY_COPY(port->counters, port->counters, port->counter_count);
	}
	if (rc < 0)
		device_free(to);
	return rc;
}

void snapshot_free(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		device_free(&snapshot->devices[i]);
	free(snapshot->devices);
	free(snapshot->pci);
	free(snapshot->unserved);
	snapshot_init(snapshot);
}

bool kernel_log_move(struct kernel_log *to, struct kernel_log *from)
{
	size_t before = to->count;

	for (size_t i = 0; before && i < from->count; i++) {
		struct kernel_record *added = ARRAY_PUSH(to->records, to->count);

		if (!added) {
			to->count = before;
			return false;
		}
		*added = from->records[i];
	}
	free(before ? from->records : to->records);
	if (!before)
		*to = *from;
	*from = (struct kernel_log){0};
	return to->count > before;
}

const struct device *snapshot_device(const struct snapshot *snapshot, const char *name)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (text_equal(snapshot->devices[i].name, name))
			return &snapshot->devices[i];
	return NULL;
}

static int compare_address(const void *address, const void *function)
{
	return strcmp(address, ((const struct pci_function *)function)->address);
}

const struct pci_function *snapshot_pci(const struct snapshot *snapshot, const char *address)
{
	if (!snapshot->pci_count)
		return NULL;
	return bsearch(address, snapshot->pci, snapshot->pci_count, sizeof *snapshot->pci,
		       compare_address);
}

static int compare_unserved(const void *address, const void *function)
{
	return strcmp(address, ((const struct unserved *)function)->pci);
}

const struct unserved *snapshot_unserved(const struct snapshot *snapshot, const char *address)
{
	if (!snapshot->unserved_count)
		return NULL;
	return bsearch(address, snapshot->unserved, snapshot->unserved_count,
		       sizeof *snapshot->unserved, compare_unserved);
}

const struct counter *port_counter(const struct port *port, const char *name)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (text_equal(port->counters[i].name, name))
			return &port->counters[i];
	return NULL;
}

bool port_counter_is_shadowed(const struct port *port, const struct counter *counter)
{
	return counter->source == FROM_LEGACY && port_counter(port, counter->name) != counter;
}

bool device_counts(const struct snapshot *snapshot, const struct device *device)
{
	if (device->role != ROLE_VIRTUAL)
		return device->role == ROLE_PHYSICAL;
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (snapshot->devices[i].role == ROLE_PHYSICAL)
			return false;
	return true;
}

/* vfio-pci, and its variants such as mlx5_vfio_pci and nvgrace_gpu_vfio_pci. */
bool driver_is_vfio(const char *driver)
{
	return strstr(driver, "vfio");
}

bool unserved_is_lent(const struct unserved *function)
{
	return function->state == UNSERVED_IN_GUEST || function->state == UNSERVED_IN_POD;
}

bool stall_is_fault(enum read_stall stall)
{
	return stall == READ_HUNG || stall == READ_DEADLOCKED;
}

/* The kernel's enum ib_port_state and enum ib_port_phys_state. */
enum { STATE_DOWN = 1, STATE_ACTIVE = 4, STATE_ACTIVE_DEFER = 5 };
enum { PHYS_SLEEP = 1, PHYS_LINK_UP = 5, PHYS_TEST = 7 };

int port_is_up(const struct port *port)
{
	if (port->phys_state_id >= PHYS_SLEEP && port->phys_state_id <= PHYS_TEST)
		return port->phys_state_id == PHYS_LINK_UP;
	return port_is_active(port) == UNKNOWN ? UNKNOWN : port->state_id != STATE_DOWN;
}

int port_is_active(const struct port *port)
{
	if (port->state_id < STATE_DOWN || port->state_id > STATE_ACTIVE_DEFER)
		return UNKNOWN;
	return port->state_id >= STATE_ACTIVE;
}

bool port_link_is_lent(const struct port *port)
{
	return port->lent && port->link_layer == LINK_ETHERNET;
}

const char *port_wire(const struct port *port, size_t index)
{
	if (port->member_count)
		return index < port->member_count ? port->members[index].netdev : NULL;
	return index == 0 && port->netdev[0] ? port->netdev : NULL;
}

const char *link_layer_name(enum link_layer layer)
{
	return layer == LINK_INFINIBAND ? "InfiniBand" : layer == LINK_ETHERNET ? "Ethernet" : "";
}

const struct counter *port_traffic(const struct port *port, enum direction direction,
				   unsigned *bytes)
{
	/* Widest first. InfiniBand's own counters are in 4-byte words. */
	static const struct {
		const char *names[2];
		unsigned bytes;
	} sources[] = {
		{{"port_rcv_data_64", "port_xmit_data_64"}, 4},
		{{"port_rcv_data", "port_xmit_data"}, 4},
		{{"rx_bytes", "tx_bytes"}, 1},
		{{"rcvd_bytes", "sent_bytes"}, 1},
	};

	for (size_t i = 0; i < COUNT(sources); i++) {
		const struct counter *counter = port_counter(port, sources[i].names[direction]);

		if (counter && counter->known && counter->source != FROM_ETHTOOL) {
			*bytes = sources[i].bytes;
			return counter;
		}
	}
	return NULL;
}
