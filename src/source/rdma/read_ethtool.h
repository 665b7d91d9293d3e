/* What ethtool would show of a netdev. Any thread. */
#ifndef RIPSTOP_SOURCE_RDMA_READ_ETHTOOL_H
#define RIPSTOP_SOURCE_RDMA_READ_ETHTOOL_H

#include "reader/tree.h"

struct statistics {
	struct counter *items;
	size_t count;
};

/* Adds the netdev's statistics to `sums`. */
int ethtool_statistics(struct reader *reader, const char *netdev, struct statistics *sums);
void ethtool_cable(struct reader *reader, const char *netdev, struct cable *cable);

#endif
