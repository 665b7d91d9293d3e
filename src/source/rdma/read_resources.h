/* Asks about an RDMA device's objects and netdevs over netlink. The device's worker. */
#ifndef RIPSTOP_SOURCE_RDMA_READ_RESOURCES_H
#define RIPSTOP_SOURCE_RDMA_READ_RESOURCES_H

#include "reader/netlink.h"

/* What is remembered of a device between questions; start it as {0}. */
struct rdma_query {
	bool found;
	uint32_t index;
};

/* Counts the device's objects. Reads who holds them if the count changed, or with `afresh`. */
void netlink_resources(struct reader *reader, struct rdma_query *query, struct device *device,
		       bool afresh);

/* Appends a line of "NETDEV PORT" for each port that has a netdev. It queries every port. */
int netlink_port_netdevs(struct reader *reader, struct rdma_query *query, const char *device,
			 struct buf *out);

/* These read one message each. The first two append lines of "NAME NUMBER" to a buffer. */
int rdma_read_port_netdev(const struct nlmsghdr *message, void *out);
int rdma_read_summary(const struct nlmsghdr *message, void *out);
struct rdma_holders {
	int64_t pids[256];
	size_t count, listed;
};
int rdma_read_holders(const struct nlmsghdr *message, void *holders);

#endif
