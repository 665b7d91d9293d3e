/* Findings about an RDMA device or a PCI function that does not answer. The judge's thread. */
#ifndef RIPSTOP_INVENTORY_UNRESPONSIVE_H
#define RIPSTOP_INVENTORY_UNRESPONSIVE_H

#include "inventory/inventory.h"

/* How a part fails to answer: a read of `hung_file` has stalled, or it has fallen off the bus. */
struct silence {
	const char *hung_file;
	enum read_stall stall;
	bool fallen;
};

/* These raise `device_unresponsive`, or `unreadable` if the part is only slow or locked out. */
void raise_silent_device(struct evaluation *evaluation, const struct device *device,
			 struct silence silence);
void raise_silent_function(struct evaluation *evaluation, const struct pci_function *function);

/* Whether the function does not answer, and no finding of a device or a GPU covers that. */
bool function_is_silent(const struct snapshot *snapshot, const struct pci_function *function);

#endif
