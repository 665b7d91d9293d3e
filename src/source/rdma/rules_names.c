/*
 * Guesses which of the spec's device names belongs to a function that has no device. A card that is
 * bound to VFIO has no name, and only an agent that saw it earlier knows the name it had. A wrong
 * guess would let a lent card hide a dead one, so the name must fit the function's address.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "source/rdma/rules.h"

/* udev's names hold the bus number in decimal: ibp26s0 and rocep26s0f1 are on bus 1a. */
static long bus_in_name(const char *name)
{
	for (const char *at = name; (at = strchr(at, 'p')); at++) {
		size_t digits = strspn(at + 1, DIGITS);

		if (digits && at[1 + digits] == 's')
			return strtol(at + 1, NULL, 10);
	}
	return UNKNOWN;
}

/* The N of mlx5_N, if the first `len` bytes are `prefix`'s. */
static long number_in_name(const char *name, const char *prefix, size_t len)
{
	if (strncmp(name, prefix, len) != 0 || !name[len] || name[len + strspn(name + len, DIGITS)])
		return UNKNOWN;
	return strtol(name + len, NULL, 10);
}

/*
 * The kernel numbers a driver's devices in the order of their addresses. A card that was removed
 * later leaves a gap in the numbers. A card that was never probed leaves no gap, so the highest
 * number is the unused one.
 */
static bool fits_by_number(const struct snapshot *snapshot, const char *name, const char *address)
{
	size_t len = strlen(name);
	long number, below = -1, above = LONG_MAX, highest = -1;

	while (len && strchr(DIGITS, name[len - 1]))
		len--;
	if ((number = number_in_name(name, name, len)) == UNKNOWN)
		return true;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];
		long other = number_in_name(device->name, name, len);

		if (other == UNKNOWN || !device->pci[0] || device->role == ROLE_VIRTUAL)
			continue;
		highest = MAX(highest, other);
		if (strcmp(device->pci, address) < 0)
			below = MAX(below, other);
		else
			above = MIN(above, other);
	}
	if (below > above) /* the numbers do not follow the addresses here */
		return true;
	return above - 1 > below ? number > below && number < above : number > highest;
}

bool name_may_belong_to(const struct evaluation *evaluation, const struct spec_selector *selector,
			const char *address)
{
	const struct port_history *last;
	long bus = bus_in_name(selector->name);

	if (selector->is_pci || selector->is_glob ||
	    snapshot_device(evaluation->snapshot, selector->name))
		return false;
	if ((last = history_of_absent(evaluation->memory, selector->name, UNKNOWN)) && last->pci[0])
		return text_equal(last->pci, address);
	if (bus != UNKNOWN)
		return bus == strtol(address + strcspn(address, ":") + 1, NULL, 16);
	return fits_by_number(evaluation->snapshot, selector->name, address);
}

void unserved_as_device(const struct evaluation *evaluation, const struct unserved *function,
			struct device *device)
{
	const struct port_history *last =
		function->name[0] ? NULL
				  : history_of_absent(evaluation->memory, function->pci, UNKNOWN);

	device_init(device, last ? last->device : function->name);
	TEXT_SET(device->pci, function->pci);
	device->role = function->is_virtual ? ROLE_VIRTUAL : ROLE_PHYSICAL;
	/* The kernel may have given the old name to another device. */
	if (device->name[0] && !function->is_virtual &&
	    snapshot_device(evaluation->snapshot, device->name))
		device->name[0] = '\0';
}
