#include "inventory/read_pkeys.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "base/units.h"
#include "inventory/read_units.h"
#include "reader/node.h"

#define KEY_BITS 0x7fff /* the top bit marks full membership */
#define READ_DEADLINE (2 * SECOND)
#define POLL_EVERY 100
/* One sweep programs all ports, so a port that lags longer behind another is on another fabric. */
#define SWEEP_TIME (2 * SECOND)

typedef int port_test_fn(const struct port *port);

struct tables {
	int index;	   /* on the first port that has the key, or -1 */
	bool differ;	   /* another port has it elsewhere */
	char lacking[256]; /* the ports without it */
};

static int index_on_port(int root, const struct device *device, const struct port *port,
			 int64_t key)
{
	struct buf entry = {0};
	char path[PATH_MAX];
	int found = -1;

	for (int index = 0; found < 0 && index <= UINT16_MAX; index++) {
		TEXT_FORMAT(path, DEVICES_FOLDER "/%s/ports/%d/pkeys/%d", device->name,
			    port->number, index);
		buf_reset(&entry);
		if (root_read(root, path, 4096, &entry, NULL) < 0)
			break;
		if ((strtol(buf_text(&entry), NULL, 16) & KEY_BITS) == key)
			found = index;
	}
	buf_free(&entry);
	return found;
}

static void read_device(int root, const struct device *device, int64_t key, port_test_fn *counts,
			struct tables *tables)
{
	if (device->hung_file[0])
		TEXT_APPEND(tables->lacking, " %s", device->name);
	for (size_t i = 0; !device->hung_file[0] && i < device->port_count; i++) {
		const struct port *port = &device->ports[i];
		int index;

		if (port->link_layer != LINK_INFINIBAND || counts(port) != true)
			continue;
		if ((index = index_on_port(root, device, port, key)) < 0)
			TEXT_APPEND(tables->lacking, " %s", port->name);
		else if (tables->index < 0)
			tables->index = index;
		else
			tables->differ |= index != tables->index;
	}
}

static struct tables read_ports(int root, const struct snapshot *snapshot, int64_t key,
				port_test_fn *counts)
{
	struct tables tables = {.index = -1};

	for (size_t i = 0; i < snapshot->device_count; i++)
		if (device_counts(snapshot, &snapshot->devices[i]))
			read_device(root, &snapshot->devices[i], key, counts, &tables);
	return tables;
}

/* On a node that has just booted, every port may still wait for the subnet manager. */
static struct tables read_tables(int root, const struct snapshot *snapshot, int64_t key)
{
	struct tables active = read_ports(root, snapshot, key, port_is_active);

	if (active.index >= 0 || active.lacking[0])
		return active;
	return read_ports(root, snapshot, key, port_is_up);
}

static int await(int root, const struct snapshot *snapshot, int64_t key, int64_t wait,
		 struct error *why)
{
	int64_t start = clock_mono(), deadline = start + wait;
	struct tables tables;

	while ((tables = read_tables(root, snapshot, key)).lacking[0] && clock_mono() < deadline) {
		if (tables.index >= 0)
			deadline = MIN(deadline, clock_mono() + SWEEP_TIME);
		poll(NULL, 0, POLL_EVERY);
	}
	if (tables.lacking[0])
		return error_set(
			why,
			"the P_Key 0x%04x has not reached%s within %s, so Ripstop sets no "
			"NCCL_IB_PKEY, and NCCL would fail there or use the default partition; have an "
			"administrator check the subnet manager and this node's GUIDs",
			(unsigned)key, tables.lacking,
			units_format_duration((deadline - start) / POLL_EVERY * POLL_EVERY).text);
	if (tables.differ)
		return error_set(
			why,
			"this node's ports have the P_Key 0x%04x at different indexes, so "
			"Ripstop sets no NCCL_IB_PKEY, and an NCCL too old for NCCL_IB_PKEY_VALUE "
			"would use the default partition; choose ports with NCCL_IB_HCA, and set "
			"NCCL_IB_PKEY yourself",
			(unsigned)key);
	return tables.index;
}

int pkeys_await(const char *root, int64_t key, int64_t wait, struct error *why)
{
	struct node *node = node_create(&(struct node_options){root, READ_DEADLINE}, why);
	int fd = node ? root_open(root, why) : -1, index = -1;

	if (fd >= 0) {
		node_sweep(node, SWEEP_STATE);
		index = await(fd, node_snapshot(node), key, wait, why);
	}
	file_close(fd);
	node_destroy(node);
	return index;
}
