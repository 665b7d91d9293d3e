/* Requests to the kernel over netlink. Each opens a socket of its own. Any thread. */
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

#endif
