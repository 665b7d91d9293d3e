/*
 * A port's true rate. On Ethernet the `rate` file is the link's speed translated into InfiniBand's
 * terms, and the translation loses some speeds:
 *
 * - mlx5 shows a bond at the rate of its first member, and a link mode that it does not know as 40
 *   (mlx5_query_port_roce in drivers/infiniband/hw/mlx5/main.c).
 * - Other drivers use ib_get_eth_speed in drivers/infiniband/core/verbs.c. In Linux 6.1 it gives
 *   100 for anything above 40. In 6.12 it stops at 400, and gives SDR for a lane of 200 Gb/s.
 *
 * In those cases, and at 40 and 100 on any driver, the netdev's `speed` is used. Reading it
 * takes rtnl_lock and firmware commands, so the poll reads it only after a change.
 */
#include "base/text.h"
#include "source/rdma/read_port.h"

/* LACP takes some seconds to put a member that has a link back into the bond's speed. */
enum { BOND_SETTLING_POLLS = 10 };

static bool is_whole_bond(const struct port *port)
{
	return port->member_count && !port->bond_is_shared;
}

static bool rate_is_reliable(const struct port *port, const struct port_files *files)
{
	if (port->link_layer != LINK_ETHERNET)
		return true;
	return files->is_mlx5 && !is_whole_bond(port) && port->sysfs_rate_gbps != 40 &&
	       port->sysfs_rate_gbps != 100;
}

/* An unknown speed is shown as -1, and by old kernels as 4294967295. */
static double speed_of(struct folder *netdev)
{
	int64_t mbps = folder_number(netdev, "speed", NULL, INT32_MAX);

	return mbps > 0 ? (double)mbps / 1000 : UNKNOWN;
}

/* The bonding driver adds up the members that can send (bond_ethtool_get_link_ksettings). */
static double sum_of_members(const struct port *port, struct reader *reader)
{
	double sum = 0;

	for (size_t i = 0; i < port->member_count && sum != UNKNOWN; i++) {
		struct folder member, slave;
		char state[16];

		netdev_folder(&member, reader, port->members[i].netdev);
		folder_enter(&slave, &member, "bonding_slave");
		FOLDER_TEXT(&slave, "state", state);
		if (port->members[i].up != false && !text_equal(state, "backup")) {
			double gbps = speed_of(&member);

			sum = gbps > 0 ? sum + gbps : UNKNOWN;
		}
		folder_close(&slave);
		folder_close(&member);
	}
	return sum;
}

static double read_speed(const struct port *port, const struct port_files *files,
			 struct reader *reader)
{
	struct folder netdev;
	double gbps;

	if (port->bond_is_shared && files->own_member[0])
		netdev_folder(&netdev, reader, files->own_member);
	else if (files->netdev[0] && !port->bond_is_shared)
		folder_init(&netdev, reader, files->netdev);
	else
		return UNKNOWN;
	gbps = speed_of(&netdev);
	folder_close(&netdev);
	return gbps > 0 || !is_whole_bond(port) ? gbps : sum_of_members(port, reader);
}

static unsigned members_up(const struct port *port)
{
	unsigned mask = 0;

	for (size_t i = 0; i < port->member_count; i++)
		mask |= (unsigned)(port->members[i].up != false) << i;
	return mask;
}

static bool speed_is_due(const struct port *port, struct link_speed *speed, bool afresh)
{
	bool changed = speed->sysfs_rate_gbps != port->sysfs_rate_gbps ||
		       speed->carrier_downs != port->carrier_downs ||
		       speed->members_up != members_up(port);

	if (changed && speed->was_read && is_whole_bond(port))
		speed->polls_left = BOND_SETTLING_POLLS;
	speed->sysfs_rate_gbps = port->sysfs_rate_gbps;
	speed->carrier_downs = port->carrier_downs;
	speed->members_up = members_up(port);
	if (!speed->polls_left)
		return afresh || changed || !speed->was_read;
	speed->polls_left--;
	return true;
}

/*
 * A read of `speed` waits for rtnl_lock, and so for whatever is taking a member down. The members
 * are then read again, so that the finding of a slow bond names the one that was lost.
 */
static void update_speed(struct port *port, struct port_files *files, struct reader *reader)
{
	double before = files->speed.gbps;

	files->speed.gbps = read_speed(port, files, reader);
	if (files->speed.gbps != before && is_whole_bond(port))
		netdev_read_members(port, files, reader);
}

void port_read_rate(struct port *port, struct port_files *files, struct reader *reader, bool afresh)
{
	struct link_speed *speed = &files->speed;

	port->rate_gbps = port->sysfs_rate_gbps;
	if (rate_is_reliable(port, files) || port_is_up(port) == false) {
		speed->was_read = false;
		return;
	}
	if (speed_is_due(port, speed, afresh))
		update_speed(port, files, reader);
	speed->was_read = true;
	if (speed->gbps > 0)
		port->rate_gbps = speed->gbps;
	else if (port->lent ||
		 (is_whole_bond(port) && port->members[0].up == false && port->rate_gbps == 40))
		port->rate_gbps = UNKNOWN;
}
