/* What is read about the machine as a whole. None of it asks a device. Any thread. */
#ifndef RIPSTOP_INVENTORY_READ_IDENTITY_H
#define RIPSTOP_INVENTORY_READ_IDENTITY_H

#include "reader/tree.h"

void host_read_identity(struct reader *reader, struct snapshot *snapshot);
/* The boot id and the uptime. */
void host_read_boot(struct reader *reader, struct snapshot *snapshot);

#endif
