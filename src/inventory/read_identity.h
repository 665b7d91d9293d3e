/* Reads the node's names, boot id and uptime. The node's thread. */
#ifndef RIPSTOP_INVENTORY_READ_IDENTITY_H
#define RIPSTOP_INVENTORY_READ_IDENTITY_H

#include "reader/unit.h"

/* Reads them once before it returns, because the spec's `match` needs them. NULL without memory. */
struct node_unit *identity_create(struct node_context *context);

#endif
