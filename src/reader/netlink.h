/* Questions to the kernel over netlink. Each opens a socket of its own. Any thread. */
#ifndef RIPSTOP_READER_NETLINK_H
#define RIPSTOP_READER_NETLINK_H

#include <libmnl/libmnl.h>

#include "reader/tree.h"

enum { NETLINK_REQUEST_SIZE = 256 };

/* Starts a request in `space`, which has NETLINK_REQUEST_SIZE zeroed and aligned bytes. */
struct nlmsghdr *netlink_request(void *space, unsigned type, unsigned flags);
/* Sends it, and calls `each` for every message of the answer. */
int netlink_ask(int bus, struct nlmsghdr *request, mnl_cb_t each, void *arg);

/* The first attribute of that type, or NULL. Each checks the length of what it reads. */
const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t header, unsigned type);
const struct nlattr *netlink_find_in(const struct nlattr *nest, unsigned type);
/* For an attribute of 2, 4 or 8 bytes; else UNKNOWN. */
int64_t netlink_number(const struct nlattr *attribute);
/* "" unless it holds a terminated string. */
const char *netlink_text(const struct nlattr *attribute);

/* A bit for each priority with flow control, or UNKNOWN. */
int netlink_pfc(struct reader *reader, const char *netdev);

/* What is remembered of a device between questions; start it as {0}. */
struct rdma_query {
	bool found;
	uint32_t index;
};

/* Counts the device's objects. Their holders are asked for if the count changed, or `afresh`. */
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
