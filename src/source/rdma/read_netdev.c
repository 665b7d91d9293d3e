/* A port's network interface: which it is, its bond, and its settings. */
#include <net/if.h>
#include <string.h>

#include "base/text.h"
#include "inventory/read_units.h"
#include "reader/netlink.h"
#include "reader/values.h"
#include "source/rdma/read_port.h"

static bool read_name(const struct folder *parent, const char *path, const char *file, char *name)
{
	struct folder folder;

	folder_enter(&folder, parent, path);
	if (folder_text(&folder, file, NULL, name, NETDEV_SIZE) && strpbrk(name, "/ "))
		name[0] = '\0';
	folder_close(&folder);
	return name[0];
}

/* Not a representor, and not an IPoIB child, both of which sit beside the real one. */
static bool serves_port(struct folder *netdev, int number)
{
	int64_t dev_port = folder_number(netdev, "dev_port", NULL, INT32_MAX);
	char text[32];

	if (dev_port != UNKNOWN && dev_port != number - 1)
		return false;
	return !netdev_is_representor(netdev) && !FOLDER_TEXT(netdev, "parent", text);
}

static void follow_to_bond(struct port *port, struct folder *netdev)
{
	char master[NETDEV_SIZE];

	if (port->link_layer != LINK_ETHERNET || !folder_has(netdev, "bonding_slave"))
		return;
	folder_link(netdev, "master", master, sizeof master);
	if (master[0])
		TEXT_SET(port->netdev, master);
}

static void find_by_netlink(struct port *port, const struct port_files *files,
			    struct reader *reader)
{
	struct folder netdev;

	TEXT_SET(port->netdev, files->netlink_netdev);
	if (!port->netdev[0])
		return;
	netdev_folder(&netdev, reader, port->netdev);
	follow_to_bond(port, &netdev);
	folder_close(&netdev);
}

/* For InfiniBand, and for a RoCE port that has no GID to name its netdev, as while it is down. */
static void find_by_function(struct port *port, const struct folder *device)
{
	struct strlist names = {0};
	struct folder net, netdev;

	folder_enter(&net, device, "device/net");
	folder_list(&net, &names);
	for (size_t i = 0; i < names.count && !port->netdev[0]; i++) {
		folder_enter(&netdev, &net, names.items[i]);
		if (serves_port(&netdev, port->number))
			value_text(names.items[i], strlen(names.items[i]), port->netdev,
				   NETDEV_SIZE);
		if (port->netdev[0])
			follow_to_bond(port, &netdev);
		folder_close(&netdev);
	}
	folder_close(&net);
	strlist_free(&names);
}

bool netdev_is_on_function(const struct port *port, const struct folder *device)
{
	struct port trial = {.number = port->number};

	find_by_function(&trial, device);
	return trial.netdev[0];
}

bool netdev_name(const struct port *port, const struct folder *device, char name[NETDEV_SIZE])
{
	struct folder folder;

	port_folder(&folder, device, port);
	/* Soft-RoCE and soft-iWARP name theirs in "parent". */
	return read_name(&folder, "gid_attrs/ndevs", "0", name) ||
	       read_name(device, ".", "parent", name);
}

void netdev_find(struct port *port, struct port_files *files, const struct folder *device)
{
	struct folder folder;

	files->netdev_is_guessed =
		!files->netlink_answered && !netdev_name(port, device, port->netdev);
	/* The host may have a different netdev with the same name as the pod's. */
	if (port->lent)
		port->netdev[0] = '\0';
	else if (files->netlink_answered)
		find_by_netlink(port, files, device->reader);
	else if (files->netdev_is_guessed)
		find_by_function(port, device);
	kept_close(&files->carrier_downs, device->reader->tree);
	files->netdev[0] = '\0';
	if (!port->netdev[0])
		return;
	netdev_folder(&folder, device->reader, port->netdev);
	if (folder_fd(&folder) >= 0)
		TEXT_SET(files->netdev, folder.path);
	else
		TEXT_FORMAT(files->netdev, "%s/device/net/%s", device->path, port->netdev);
	folder_close(&folder);
}

static int member_is_up(struct folder *member)
{
	struct folder slave;
	char status[32], state[32];

	folder_enter(&slave, member, "bonding_slave");
	FOLDER_TEXT(&slave, "mii_status", status);
	folder_close(&slave);
	FOLDER_TEXT(member, "operstate", state);
	if (text_ends(status, "down") || text_ends(state, "down") ||
	    folder_number(member, "carrier", NULL, 1) == 0)
		return 0;
	return text_equal(status, "up") || text_equal(state, "up") ? 1 : UNKNOWN;
}

static void read_members(struct port *port, struct folder *netdev)
{
	char names[256], *rest = names;
	struct folder folder;

	folder_enter(&folder, netdev, "bonding");
	FOLDER_TEXT(&folder, "slaves", names);
	folder_close(&folder);
	port->member_count = 0;
	for (char *name; port->member_count < BOND_MAX_MEMBERS && (name = strsep(&rest, " "));) {
		struct bond_member *member = &port->members[port->member_count];

		if (!name[0] || strchr(name, '/') || !TEXT_SET(member->netdev, name))
			continue;
		netdev_folder(&folder, netdev->reader, name);
		member->up = member_is_up(&folder);
		folder_link(&folder, "device", member->pci, sizeof member->pci);
		if (!value_is_pci_address(member->pci, strlen(member->pci)))
			member->pci[0] = '\0';
		folder_close(&folder);
		port->member_count++;
	}
}

void netdev_read_members(struct port *port, const struct port_files *files, struct reader *reader)
{
	struct folder folder;

	folder_init(&folder, reader, files->netdev);
	read_members(port, &folder);
	folder_close(&folder);
}

void netdev_read_state(struct port *port, struct port_files *files, struct reader *reader)
{
	struct folder folder;
	char operstate[16];

	port->carrier_downs = UNKNOWN;
	port->netdev_stays_up = port->netdev_is_closed = false;
	if (!files->netdev[0])
		return;
	folder_init(&folder, reader, files->netdev);
	port->carrier_downs =
		folder_number(&folder, "carrier_down_count", &files->carrier_downs, INT64_MAX);
	if (port_is_active(port) == false) {
		port->netdev_stays_up =
			FOLDER_TEXT(&folder, "operstate", operstate) && text_equal(operstate, "up");
		/* Unknown flags have every bit set. */
		port->netdev_is_closed =
			!(folder_number(&folder, "flags", NULL, UINT32_MAX) & IFF_UP) ||
			(reader->tree->live && folder_fd(&folder) < 0);
	}
	if (port->member_count)
		read_members(port, &folder);
	folder_close(&folder);
}

static bool member_has_rdma_device(struct folder *member)
{
	struct strlist names = {0};
	struct folder devices;
	bool any;

	folder_enter(&devices, member, "device/infiniband");
	any = folder_list(&devices, &names) == 0 && names.count;
	folder_close(&devices);
	strlist_free(&names);
	return any;
}

/* A card that bonds its own ports has one RDMA device for all. Otherwise each keeps its own. */
void netdev_place_in_bond(struct port *port, struct port_files *files, const struct folder *device)
{
	struct folder folder, slave;
	char pci[PCI_SIZE], state[16];
	bool others_have_devices = false;

	files->own_member[0] = '\0';
	port->bond_is_shared = port->is_bond_backup = false;
	if (!port->member_count)
		return;
	folder_enter(&folder, device, ".");
	folder_link(&folder, "device", pci, sizeof pci);
	folder_close(&folder);
	for (size_t i = 0; pci[0] && i < port->member_count; i++) {
		netdev_folder(&folder, device->reader, port->members[i].netdev);
		if (text_equal(port->members[i].pci, pci)) {
			TEXT_SET(files->own_member, port->members[i].netdev);
			folder_enter(&slave, &folder, "bonding_slave");
			FOLDER_TEXT(&slave, "state", state);
			port->is_bond_backup = text_equal(state, "backup");
			folder_close(&slave);
		} else {
			others_have_devices |= member_has_rdma_device(&folder);
		}
		folder_close(&folder);
	}
	port->bond_is_shared = others_have_devices && files->own_member[0];
	port->is_bond_backup &= port->bond_is_shared;
}

/* NVIDIA's driver shows the ECN settings; the inbox one does not. */
static int read_ecn(struct reader *reader, const char *netdev)
{
	static const char *const roles[] = {"ecn/roce_np/enable", "ecn/roce_rp/enable"};
	int mask = (1 << PRIORITIES) - 1;
	struct folder folder, role;

	netdev_folder(&folder, reader, netdev);
	for (int i = 0; i < 2 && mask != UNKNOWN; i++) {
		folder_enter(&role, &folder, roles[i]);
		for (int priority = 0; priority < PRIORITIES && mask != UNKNOWN; priority++) {
			int64_t on =
				folder_number(&role, (char[]){(char)('0' + priority), 0}, NULL, 1);

			mask = on == UNKNOWN ? UNKNOWN : mask & ~(!on << priority);
		}
		folder_close(&role);
	}
	return mask;
}

/* A bond has a setting only if all of its members have it. */
static int common_mask(int so_far, int mask, size_t index)
{
	if (!index)
		return mask;
	return so_far == UNKNOWN || mask == UNKNOWN ? UNKNOWN : so_far & mask;
}

void netdev_read_config(struct port *port, struct port_files *files, struct reader *reader)
{
	struct folder folder;
	const char *wire;

	port->mtu = port->pfc = port->ecn = UNKNOWN;
	port->member_count = 0;
	if (files->netdev[0]) {
		folder_init(&folder, reader, files->netdev);
		port->mtu = (int)folder_number(&folder, "mtu", NULL, INT32_MAX);
		read_members(port, &folder);
		folder_close(&folder);
	}
	if (port->carrier_downs == UNKNOWN || !files->netdev[0])
		netdev_read_state(port, files, reader);
	for (size_t i = 0; port->link_layer == LINK_ETHERNET && (wire = port_wire(port, i)); i++) {
		port->pfc = common_mask(port->pfc, netlink_pfc(reader, wire), i);
		port->ecn = common_mask(port->ecn, read_ecn(reader, wire), i);
	}
}
