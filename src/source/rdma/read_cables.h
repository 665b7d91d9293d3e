/* The unit that asks about cables: see struct device_source. The node's thread. */
#ifndef RIPSTOP_SOURCE_RDMA_READ_CABLES_H
#define RIPSTOP_SOURCE_RDMA_READ_CABLES_H

#include "inventory/read_units.h"

struct node_unit *cables_unit_create(struct tree *tree);
int cables_unit_prepare(struct node_unit *unit, const struct snapshot *snapshot);
void cables_unit_apply(const struct node_unit *unit, const struct device *device,
		       struct port *port);

#endif
