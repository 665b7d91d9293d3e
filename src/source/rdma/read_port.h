/* Reads one port of an RDMA device. On the worker that runs the device. */
#ifndef RIPSTOP_SOURCE_RDMA_READ_PORT_H
#define RIPSTOP_SOURCE_RDMA_READ_PORT_H

#include "source/rdma/read_resources.h"

/* The netdev's speed, and what the link looked like when that was read. */
struct link_speed {
	bool was_read;
	double gbps, sysfs_rate_gbps;
	int64_t carrier_downs;
	unsigned members_up, polls_left;
};

/* What a port remembers between sweeps, beside its values. */
struct port_files {
	struct kept state, phys_state, rate, carrier_downs;
	struct kept *counters;				/* one for each of the port's counters */
	char netdev[PATH_SIZE];				/* its folder */
	char wires[BOND_MAX_MEMBERS * NETDEV_SIZE + 1]; /* whose statistics were summed last */
	struct link_speed speed;
	bool is_mlx5;		      /* or its driver is unknown */
	char own_member[NETDEV_SIZE]; /* the member of its bond that is on its own PCI function */
	bool netdev_is_guessed;	      /* it is only known to be on the same PCI function */
	bool netlink_answered;	      /* then `netlink_netdev` is its netdev, or it has none */
	char netlink_netdev[NETDEV_SIZE];
	bool was_up;
	bool unsettled; /* its state changed at the last reading */
};

/*
 * `device` is the device's folder. Unless `whole` is set, the physical state and the rate are read
 * only after a change. Returns whether the configuration is worth reading again.
 */
bool port_read_state(struct port *port, struct port_files *files, const struct folder *device,
		     bool whole);
void port_read_config(struct port *port, struct port_files *files, const struct folder *device);
/* Looks for new and lost counters when `list` is set. */
void port_read_counters(struct port *port, struct port_files *files, const struct folder *device,
			bool list);
void port_forget_counters(struct port *port, struct port_files *files, struct tree *tree);
void port_files_close(struct port *port, struct port_files *files, struct tree *tree);

/* Before and after the configuration of all ports is read. `files` has an item for each port. */
void eswitch_find_netdevs(const struct device *device, struct port_files *files,
			  struct rdma_query *query, struct reader *reader);
void eswitch_mark_representors(struct device *device, struct port_files *files,
			       struct reader *reader);

/* Sets `lent` in each port. `folder` is the device's. */
void ports_mark_lent(struct device *device, const struct folder *folder, struct rdma_query *query);

/* The rest is shared by the files that read a port. */
/* Sets `rate_gbps`, once `sysfs_rate_gbps` and the netdev's state are read. */
void port_read_rate(struct port *port, struct port_files *files, struct reader *reader,
		    bool afresh);
void netdev_folder(struct folder *folder, struct reader *reader, const char *netdev);
bool netdev_is_representor(struct folder *netdev);
void port_folder(struct folder *folder, const struct folder *device, const struct port *port);
/* What the port calls its netdev, in whichever namespace that is. */
bool netdev_name(const struct port *port, const struct folder *device, char name[NETDEV_SIZE]);
bool netdev_is_on_function(const struct port *port, const struct folder *device);
void netdev_find(struct port *port, struct port_files *files, const struct folder *device);
void netdev_read_state(struct port *port, struct port_files *files, struct reader *reader);
void netdev_read_members(struct port *port, const struct port_files *files, struct reader *reader);
void netdev_read_config(struct port *port, struct port_files *files, struct reader *reader);
void netdev_place_in_bond(struct port *port, struct port_files *files, const struct folder *device);

#endif
