/*
 * In switchdev mode an mlx5 device has a port for each vport of its embedded switch
 * (drivers/infiniband/hw/mlx5/ib_rep.c). Only the uplinks have cables. The other ports represent
 * the host's own functions, and are down whenever those are unused. A ConnectX-8 with four planes
 * shows 12 ports, of which 3, 6, 9 and 12 are uplinks.
 *
 * A port's netdev tells the two kinds apart: an uplink always has one, and a representor's is
 * named like pf0vf1 in `phys_port_name`. Such ports have no GIDs, so netlink names the netdevs.
 */
#include <string.h>

#include "base/text.h"
#include "reader/values.h"
#include "source/rdma/read_port.h"

/* Outside switchdev mode an mlx5 device has one or two ports. */
static bool is_eswitch(const struct device *device, const struct port_files *files)
{
	return device->port_count > 2 && files->is_mlx5 &&
	       device->ports[0].link_layer != LINK_INFINIBAND;
}

void eswitch_find_netdevs(const struct device *device, struct port_files *files,
			  struct rdma_query *query, struct reader *reader)
{
	struct buf answer = {0};
	bool answered = is_eswitch(device, files) &&
			netlink_port_netdevs(reader, query, device->name, &answer) == 0;

	for (size_t i = 0; i < device->port_count; i++) {
		const char *at = buf_text(&answer);
		char name[NETDEV_SIZE];
		uint64_t number;

		files[i].netlink_answered = answered;
		files[i].netlink_netdev[0] = '\0';
		while (answered && value_next_pair(&at, name, sizeof name, &number))
			if (number == (uint64_t)device->ports[i].number && !strchr(name, '/'))
				value_text(name, strlen(name), files[i].netlink_netdev,
					   NETDEV_SIZE);
	}
	buf_free(&answer);
}

bool netdev_is_representor(struct folder *netdev)
{
	char name[32];

	return FOLDER_TEXT(netdev, "phys_port_name", name) && strstr(name, "pf");
}

static bool has_representor_netdev(const struct port_files *files, struct reader *reader)
{
	struct folder netdev;
	bool answer;

	if (!files->netdev[0] || files->netdev_is_guessed)
		return false;
	folder_init(&netdev, reader, files->netdev);
	answer = netdev_is_representor(&netdev);
	folder_close(&netdev);
	return answer;
}

static bool has_own_netdev(const struct device *device, const struct port_files *files, size_t port)
{
	for (size_t i = 0; !files[port].netlink_answered && i < device->port_count; i++)
		if (i != port && !files[i].netdev_is_guessed &&
		    text_equal(device->ports[i].netdev, device->ports[port].netdev))
			return false;
	return device->ports[port].netdev[0] && !files[port].netdev_is_guessed;
}

void eswitch_mark_representors(struct device *device, struct port_files *files,
			       struct reader *reader)
{
	bool has_uplink = false;

	for (size_t i = 0; device->port_count > 1 && i < device->port_count; i++) {
		struct port *port = &device->ports[i];

		/* Where no netdev is named, a port that was ever up is taken to have a cable. */
		files[i].was_up |= port_is_up(port) != false;
		port->is_representor = port->link_layer == LINK_ETHERNET &&
				       (has_representor_netdev(&files[i], reader) ||
					(is_eswitch(device, files) && !files[i].was_up &&
					 !has_own_netdev(device, files, i)));
		has_uplink |= !port->is_representor;
	}
	/* The driver numbers an uplink after its representors. */
	if (device->port_count && !has_uplink)
		device->ports[device->port_count - 1].is_representor = false;
}
