/*
 * Who is at the other end of a cable. Both use a library that is loaded only if it is installed,
 * and append three lines: the switch's name, its id and its port. One thread at a time.
 */
#ifndef RIPSTOP_SOURCE_RDMA_READ_NEIGHBOUR_H
#define RIPSTOP_SOURCE_RDMA_READ_NEIGHBOUR_H

#include <dlfcn.h>

#include "base/buf.h"

/* What lldpd has heard on the netdev. Its socket is looked for under `root`. */
int neighbour_by_lldp(int root, const char *netdev, struct buf *out);
/* Asks the node one hop away on InfiniBand. */
int neighbour_by_smp(const char *device, int port, struct buf *out);

/* Looks up the function of that name into the member of that name; NULL if it is missing. */
#define LOAD_FUNCTION(library, table, name) \
	((table)->name = (__typeof__((table)->name))dlsym((library), #name))

#endif
