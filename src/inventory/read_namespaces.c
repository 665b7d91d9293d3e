/*
 * sysfs hides the RDMA devices and netdevs of other network namespaces, but they leave traces that
 * need neither root nor setns:
 *
 * - The link count of FUNCTION/infiniband and FUNCTION/net is two more than the number of their
 *   subfolders, hidden ones included, as tests/guest/test_busy.py shows.
 * - The class infiniband_verbs belongs to no namespace, and its `ibdev` names the device
 *   (drivers/infiniband/core/uverbs_main.c).
 * - A GID names its netdev wherever that is (print_ndev in drivers/infiniband/core/sysfs.c), while
 *   netlink names it only to its own namespace (fill_port_info in nldev.c).
 *
 * A device whose firmware has crashed is unregistered, and leaves none of them.
 */
#include "inventory/read_namespaces.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "reader/unit.h"
#include "reader/values.h"

static int ask_hidden(void *arg, struct buf *out)
{
	struct folder *folder = arg;
	struct stat before, after;
	struct strlist names = {0};
	long hidden = 0;

	/* A device that comes or goes during the listing must not pass for a hidden one. */
	if (fstat(folder_fd(folder), &before) == 0 && folder_list(folder, &names) == 0 &&
	    fstat(folder_fd(folder), &after) == 0 && before.st_nlink == after.st_nlink)
		hidden = (long)after.st_nlink - 2 - (long)names.count;
	strlist_free(&names);
	buf_printf(out, "%ld\n", hidden > 0 ? hidden : 0);
	return 0;
}

struct children namespaces_count(const struct folder *function, const char *class,
				 const char *owner)
{
	struct strlist names = {0};
	struct buf answer = {0};
	struct folder own, all;
	int64_t elsewhere = UNKNOWN;
	char path[PATH_SIZE];
	int here = 0;

	TEXT_FORMAT(path, "sys/class/%s", class);
	folder_init(&all, function->reader, path);
	folder_enter(&own, function, class);
	folder_list(&own, &names);
	for (size_t i = 0; i < names.count; i++)
		here += folder_has(&own, names.items[i]) && folder_has(&all, names.items[i]);
	TEXT_FORMAT(path, "%s/%s_elsewhere", owner, class);
	if (reader_probe(function->reader, path, ask_hidden, &own, &answer) == 0)
		units_integer(buf_text(&answer), 0, INT32_MAX, &elsewhere, NULL);
	folder_close(&own);
	folder_close(&all);
	strlist_free(&names);
	buf_free(&answer);
	return (struct children){here, (int)elsewhere};
}

void namespaces_device_name(const struct folder *function, char name[NAME_SIZE])
{
	struct strlist names = {0};
	struct folder all, verbs;

	name[0] = '\0';
	folder_enter(&all, function, "infiniband_verbs");
	folder_list(&all, &names);
	for (size_t i = 0; i < names.count && !name[0]; i++) {
		folder_enter(&verbs, &all, names.items[i]);
		folder_text(&verbs, "ibdev", NULL, name, NAME_SIZE);
		folder_close(&verbs);
	}
	folder_close(&all);
	strlist_free(&names);
}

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

void namespaces_mark_ports(struct device *device, const struct folder *folder,
			   struct rdma_query *query)
{
	for (size_t i = 0; i < device->port_count; i++)
		device->ports[i].lent =
			device->pci[0] ? card_port_is_lent(device, &device->ports[i], folder)
				       : soft_port_is_lent(device, folder, query);
}
