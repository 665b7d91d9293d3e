/* Finds the RDMA devices and netdevs that are in another network namespace. Any thread. */
#ifndef RIPSTOP_INVENTORY_READ_NAMESPACES_H
#define RIPSTOP_INVENTORY_READ_NAMESPACES_H

#include "reader/tree.h"

/* How many devices of one class a PCI function has. */
struct children {
	int here;      /* in the root's own namespace */
	int elsewhere; /* UNKNOWN on a tree that is neither live nor a capture of a live one */
};

/* `class` is "infiniband" or "net". `owner` names the function in a capture. */
struct children namespaces_count(const struct folder *function, const char *class,
				 const char *owner);
/* The name of the function's RDMA device, in whichever namespace that is; else empty. */
void namespaces_device_name(const struct folder *function, char name[NAME_SIZE]);

#endif
