/* What is, or was, at the PCI address that a kernel line names. */
#include <stdlib.h>
#include <string.h>

#include "source/kmsg/rules.h"

enum { MOST_BUSES_OF_FUNCTIONS = 8 };

const struct device *address_device(const struct snapshot *snapshot, const char *address)
{
	const struct device *found = NULL;

	/* An smi device shares the function of the adapter whose planes it shows. */
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (text_equal(snapshot->devices[i].pci, address) &&
		    (!found || found->role == ROLE_PLANES))
			found = &snapshot->devices[i];
	return found;
}

bool address_is_ignored(const struct evaluation *evaluation, const char *address)
{
	const struct device *device = address_device(evaluation->snapshot, address);
	const struct unserved *unserved = snapshot_unserved(evaluation->snapshot, address);
	struct spec_selector selector = {.port = UNKNOWN, .is_pci = true};

	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->device == device)
			return false;
	if (device)
		return device->port_count || spec_ignores(evaluation->spec, device);
	if (unserved && unserved->is_virtual &&
	    !history_of_absent(evaluation->memory, address, UNKNOWN))
		return true;
	TEXT_SET(selector.name, address);
	return spec_ignores_selector(evaluation->spec, &selector);
}

bool address_does_rdma(const struct evaluation *evaluation, const char *address)
{
	const struct unserved *unserved = snapshot_unserved(evaluation->snapshot, address);

	return address_device(evaluation->snapshot, address) || (unserved && unserved->does_rdma) ||
	       history_of_absent(evaluation->memory, address, UNKNOWN);
}

/* The domain and the bus, as one number. */
static uint64_t bus_of(const char *address)
{
	char *rest;
	uint64_t domain = strtoull(address, &rest, 16);

	return domain << 16 | (*rest ? strtoull(rest + 1, NULL, 16) : 0);
}

/*
 * The snapshot lacks a virtual function that is gone, is in a pod, or belongs to a GPU. Such a
 * function is recognised by its address: it lies on the bus of a physical function that has the bus
 * to itself, or on one of the next few buses. In a VM, functions that share a bus are unrelated.
 */
bool address_was_virtual(const struct evaluation *evaluation, const char *address,
			 enum pci_kind kind)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct pci_function *before = NULL;

	if (text_ends(address, ":00.0") || snapshot_pci(snapshot, address) ||
	    snapshot_unserved(snapshot, address) || address_does_rdma(evaluation, address))
		return false;
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (strcmp(snapshot->pci[i].address, address) < 0)
			before = &snapshot->pci[i];
	return before && before->kind == kind && strstr(before->address, ":00.") &&
	       bus_of(address) - bus_of(before->address) <= MOST_BUSES_OF_FUNCTIONS;
}
