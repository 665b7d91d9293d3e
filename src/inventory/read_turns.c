/*
 * Decides which units a sweep reads. Each query of a port is several firmware commands, and a node
 * may have a thousand virtual functions, so the work follows what is judged:
 *
 * - The poll asks each judged port for its state, and asks no other port anything.
 * - Every slower sweep also asks those ports for their physical state and rate.
 * - The sweeps of PCIe and of the configuration ask all other ports too.
 * - On a node with many virtual functions, those that are not judged take turns at the slower
 * sweeps.
 *
 * The units that are judged, or have work, are kept in a list, so that the others cost nothing.
 */
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "inventory/read.h"

enum { FEW_VIRTUAL_FUNCTIONS = 64, TURNS_IN_A_SWEEP = 4 };

struct node_unit *inventory_unit(const struct inventory *inventory, size_t index)
{
	struct node_unit *const first[] = {inventory->identity, inventory->device_list,
					   inventory->bus_list};

	if (index < COUNT(first))
		return first[index];
	index -= COUNT(first);
	if (index < inventory->device_count)
		return &inventory->devices[index]->unit;
	index -= inventory->device_count;
	if (index < inventory->pci_count)
		return &inventory->pci[index]->unit;
	return index == inventory->pci_count ? inventory->cables : NULL;
}

size_t inventory_pci_position(const struct inventory *inventory, const char *address, bool *found)
{
	size_t low = 0, high = inventory->pci_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(inventory->pci[middle]->result.address, address) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	*found = low < inventory->pci_count &&
		 text_equal(inventory->pci[low]->result.address, address);
	return low;
}

static void find_active(struct inventory *inventory)
{
	struct node_unit **tail = &inventory->set.active, *unit;

	inventory->turns_under_way = false;
	for (size_t i = 0; (unit = inventory_unit(inventory, i)); i++) {
		if (unit->takes_turns && !unit->out && !unit->pending)
			continue;
		inventory->turns_under_way |= unit->takes_turns;
		*tail = unit;
		tail = &unit->next_active;
	}
	*tail = NULL;
}

static void find_judged(const struct inventory *inventory, struct device_unit *unit)
{
	const struct node_scope *scope = &inventory->context->scope;
	const struct device *device = unit->published;

	/* A device without ports is polled until it has some. */
	unit->unit.judged = !device || !device->port_count;
	for (size_t i = 0; device && i < device->port_count; i++) {
		unit->judged.has[i] =
			!scope->judges ||
			scope->judges(scope->spec, inventory->snapshot, device, &device->ports[i]);
		unit->unit.judged |= unit->judged.has[i];
	}
}

void inventory_find_judged(struct inventory *inventory)
{
	size_t idle = 0;

	for (size_t i = 0; i < inventory->device_count; i++) {
		struct device_unit *unit = inventory->devices[i];

		find_judged(inventory, unit);
		unit->unit.takes_turns = !unit->unit.judged && unit->result.role == ROLE_VIRTUAL;
		idle += unit->unit.takes_turns;
	}
	inventory->many_vfs = idle > FEW_VIRTUAL_FUNCTIONS;
	for (size_t i = 0; i < inventory->pci_count; i++)
		inventory->pci[i]->unit.takes_turns = false;
	for (size_t i = 0; i < inventory->device_count; i++) {
		struct device_unit *unit = inventory->devices[i];
		bool found = false;
		size_t at = 0;

		unit->unit.takes_turns &= inventory->many_vfs;
		if (unit->unit.takes_turns)
			at = inventory_pci_position(inventory, unit->result.pci, &found);
		/* A virtual function has no link of its own, so its function's turn never comes. */
		if (found)
			inventory->pci[at]->unit.takes_turns = true;
	}
	find_active(inventory);
}

static unsigned parts_for(const struct node_unit *unit, unsigned sweep)
{
	unsigned parts = sweep & unit->reads;

	if (!unit->device)
		return parts;
	if (sweep & (SWEEP_PCIE | SWEEP_CONFIG))
		return parts | SWEEP_STATE | ASK_RATES | ASK_ALL_PORTS;
	if (!unit->judged)
		return parts & ~SWEEP_STATE;
	return sweep & SWEEP_COUNTERS ? parts | SWEEP_STATE | ASK_RATES : parts;
}

static void give_turns(struct inventory *inventory, unsigned sweep)
{
	size_t count = inventory->device_count, first = inventory->next_turn, given = 0;

	for (size_t step = 0; step < count; step++) {
		struct node_unit *unit = &inventory->devices[(first + step) % count]->unit;

		if (!unit->takes_turns)
			continue;
		unit->postponed |= parts_for(unit, sweep);
		if (given++ >= TURNS_IN_A_SWEEP)
			continue;
		unit->pending |= unit->postponed;
		unit->postponed = 0;
		inventory->next_turn = (first + step + 1) % count;
	}
}

void inventory_assign(struct inventory *inventory, unsigned sweep)
{
	bool turns = sweep & (SWEEP_COUNTERS | SWEEP_PCIE | SWEEP_CONFIG);

	if (turns)
		give_turns(inventory, sweep);
	if (turns || inventory->turns_under_way)
		find_active(inventory);
	FOR_EACH_ACTIVE (&inventory->set, unit)
		if (!unit->takes_turns)
			unit->pending |= parts_for(unit, sweep);
}
