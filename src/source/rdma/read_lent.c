/* Finds the ports whose netdev is in another network namespace: see inventory/read_namespaces.c. */
#include <string.h>

#include "base/text.h"
#include "inventory/read_namespaces.h"
#include "inventory/read_units.h"
#include "source/rdma/read_port.h"

static bool exists(const struct folder *parent, const char *name)
{
	struct folder folder;
	bool found;

	folder_enter(&folder, parent, name);
	found = folder_fd(&folder) >= 0;
	folder_close(&folder);
	return found;
}

static bool is_virtual(const struct folder *netdev)
{
	char real[PATH_SIZE];

	return reader_resolve(netdev->reader, netdev->path, real) == 0 &&
	       text_starts(real, "sys/devices/virtual/");
}

/* For a copy of sysfs, which has lost the link counts, and in which the function has no netdev. */
static bool is_foreign(const struct device *device, const struct folder *function, const char *name)
{
	struct folder netdevs, netdev;
	char pci[PCI_SIZE];
	bool foreign;

	folder_init(&netdevs, function->reader, NETDEVS_FOLDER);
	folder_enter(&netdev, &netdevs, name);
	folder_link(&netdev, "device", pci, sizeof pci);
	if (folder_fd(&netdev) < 0)
		foreign = folder_fd(&netdevs) >= 0;
	else if (pci[0])
		foreign = strncmp(pci, device->pci, strcspn(device->pci, ".")) != 0;
	else
		foreign = (exists(function, "net") || is_virtual(&netdev)) &&
			  !exists(&netdev, "bonding");
	folder_close(&netdev);
	folder_close(&netdevs);
	return foreign;
}

static bool card_port_is_lent(const struct device *device, const struct port *port,
			      const struct folder *folder)
{
	char name[NETDEV_SIZE], path[PATH_SIZE];
	bool named = netdev_name(port, folder, name);
	struct children netdevs;
	struct folder function;

	TEXT_FORMAT(path, "device/net/%s", name);
	if (named && exists(folder, path))
		return false;
	TEXT_FORMAT(path, "infiniband/%s", device->name);
	folder_enter(&function, folder, "device");
	netdevs = namespaces_count(&function, "net", path);
	if (netdevs.elsewhere == UNKNOWN)
		return named && !netdevs.here && is_foreign(device, &function, name);
	/* An IPoIB child in a pod leaves the port its own netdev. */
	return netdevs.elsewhere && !netdev_is_on_function(port, folder);
}

/* Soft-RoCE and soft-iWARP have one port, and no PCI function. */
static bool soft_port_is_lent(const struct device *device, const struct folder *folder,
			      struct rdma_query *query)
{
	struct buf answer = {0};
	char name[NETDEV_SIZE];
	bool lent = device->port_count == 1 && netdev_name(device->ports, folder, name) &&
		    netlink_port_netdevs(folder->reader, query, device->name, &answer) == 0 &&
		    !answer.len;

	buf_free(&answer);
	return lent;
}

void ports_mark_lent(struct device *device, const struct folder *folder, struct rdma_query *query)
{
	for (size_t i = 0; i < device->port_count; i++)
		device->ports[i].lent =
			device->pci[0] ? card_port_is_lent(device, &device->ports[i], folder)
				       : soft_port_is_lent(device, folder, query);
}
