/* The parts of reading the host. Those that return -1 have run out of memory. Worker threads. */
#ifndef RIPSTOP_SOURCE_HOST_READ_H
#define RIPSTOP_SOURCE_HOST_READ_H

#include "reader/helper.h"
#include "reader/tree.h"
#include "source/host/host.h"

int host_read_memory(struct host_reading *reading, struct reader *reader);
int host_read_disks(struct host_reading *reading, struct reader *reader);
/* Sets the `critical_warning` of each NVMe controller that answers. */
int host_read_smart(struct host_reading *reading, struct reader *reader);
/* Its other half, which runs in the helper process. */
int host_smart_helper(const struct helper *helper, struct error *err);

#endif
