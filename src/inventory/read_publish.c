/* Builds the snapshot from the units' results, and decides the role of each device. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "inventory/pci_config.h"
#include "inventory/read.h"

static bool same_card(const struct device *a, const struct device *b)
{
	const char *dot = strrchr(a->pci, '.');

	return a == b || (dot && strncmp(a->pci, b->pci, (size_t)(dot - a->pci)) == 0) ||
	       (a->serial[0] && text_equal(a->serial, b->serial));
}

/* The mark may be on any function of the card, and is unknown while one of them is unread. */
static void find_management(struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->device_count; i++)
		inventory->devices[i]->is_management =
			inventory->devices[i]->unit.has_result ? 0 : UNKNOWN;
	for (size_t i = 0; i < inventory->device_count; i++) {
		const struct device_unit *other = inventory->devices[i];

		if (!other->marks_management &&
		    (other->unit.has_result || other->result.role == ROLE_VIRTUAL))
			continue;
		for (size_t k = 0; k < inventory->device_count; k++) {
			struct device_unit *device = inventory->devices[k];

			if (device->is_management != 1 &&
			    same_card(&device->result, &other->result))
				device->is_management = other->marks_management ? 1 : UNKNOWN;
		}
	}
}

/*
 * XDR puts a second device on an adapter's function, with a port for each plane of the adapter's
 * one cable (mlx5_ib_add_sub_dev). Its name is the administrator's choice, and so only counts
 * where no such adapter is found.
 */
static bool shows_planes(const struct inventory *inventory, const struct device *device)
{
	if (device->port_count < 2 || device->ports[0].link_layer == LINK_ETHERNET)
		return false;
	for (size_t i = 0; device->pci[0] && i < inventory->device_count; i++) {
		const struct device *other = &inventory->devices[i]->result;

		if (text_equal(other->pci, device->pci) && other->port_count < device->port_count)
			return true;
	}
	return text_starts(device->name, "smi");
}

static bool is_ignored(const struct inventory *inventory, const struct device *device)
{
	return inventory->context->scope.ignores &&
	       inventory->context->scope.ignores(inventory->context->scope.spec, device);
}

bool inventory_may_count(const struct inventory *inventory, const struct device_unit *device,
			 bool *may)
{
	*may = device->is_management == 0 && !is_ignored(inventory, &device->result);
	return device->is_management != UNKNOWN;
}

static void publish_device(struct inventory *inventory, const struct device_unit *unit)
{
	struct device *device = unit->published;

	*device = unit->result;
	TEXT_SET(device->hung_file, unit->unit.hung_file);
	device->stall = unit->unit.stall;
	device->ignored = is_ignored(inventory, device);
	if (unit->is_management == 1)
		device->role = ROLE_MANAGEMENT;
	else if (shows_planes(inventory, device))
		device->role = ROLE_PLANES;
	for (size_t j = 0; j < device->port_count; j++)
		inventory->device_source->apply_cables(inventory->cables, device,
						       &device->ports[j]);
}

bool inventory_publish_unit(struct inventory *inventory, struct node_unit *unit)
{
	const struct device_unit *device = (const struct device_unit *)unit;

	if (!unit->device || !device->published)
		return false;
	publish_device(inventory, device);
	return !device->reconfigured;
}

static void publish_devices(struct inventory *inventory, struct device *devices)
{
	struct snapshot *snapshot = inventory->snapshot;

	for (size_t i = 0; i < inventory->device_count; i++) {
		struct device_unit *unit = inventory->devices[i];

		if (!unit->unit.has_result && !unit->unit.hung_file[0])
			continue;
		unit->published = &devices[snapshot->device_count++];
		publish_device(inventory, unit);
		snapshot->needs_root |= unit->unit.denied;
	}
}

static const struct pci_unit *parent_of(const struct inventory *inventory,
					const struct pci_unit *function)
{
	char path[PATH_SIZE];
	bool found;
	size_t at;

	if (!function->depth)
		return NULL;
	TEXT_SET(path, function->path);
	*strrchr(path, '/') = '\0';
	at = inventory_pci_position(inventory, pci_path_cut(path), &found);
	/* A made-up tree can repeat an address, and must not make a function its own ancestor. */
	return found && inventory->pci[at]->depth < function->depth ? inventory->pci[at] : NULL;
}

/* Without root the port types are hidden, but links alternate with buses inside switches. */
static bool ends_link(const struct pci_unit *function, const struct pci_unit *parent)
{
	if (parent->port_type == UNKNOWN)
		return function->depth % 2;
	return parent->port_type == PORT_TYPE_ROOT || parent->port_type == PORT_TYPE_DOWNSTREAM;
}

/* Virtual functions that take turns are left out, so that the judge need not visit them. */
static void publish_pci(struct inventory *inventory, struct pci_function *functions)
{
	struct snapshot *snapshot = inventory->snapshot;

	for (size_t i = 0; i < inventory->pci_count; i++)
		inventory->pci[i]->index =
			inventory->pci[i]->unit.takes_turns ? UNKNOWN : (int)snapshot->pci_count++;
	for (size_t i = 0; i < inventory->pci_count; i++) {
		const struct pci_unit *unit = inventory->pci[i], *parent;
		struct pci_function *function;

		if (unit->index == UNKNOWN)
			continue;
		parent = parent_of(inventory, unit);
		function = &functions[unit->index];
		*function = unit->result;
		TEXT_SET(function->hung_file, unit->unit.hung_file);
		function->stall = unit->unit.stall;
		function->parent = parent ? parent->index : UNKNOWN;
		if (parent && function->parent != UNKNOWN)
			function->link_end = ends_link(unit, parent);
		else /* passed through to a VM, which hides the other end */
			function->link_end = function->kind != PCI_BRIDGE && function->width > 0;
		snapshot->needs_root |= unit->unit.denied;
	}
}

void inventory_publish(struct inventory *inventory)
{
	struct snapshot *snapshot = inventory->snapshot;
	struct device *devices =
		reallocarray(snapshot->devices, inventory->device_count + 1, sizeof *devices);
	struct pci_function *functions =
		reallocarray(snapshot->pci, inventory->pci_count + 1, sizeof *functions);

	snapshot->devices = devices ? devices : snapshot->devices;
	snapshot->pci = functions ? functions : snapshot->pci;
	snapshot->device_count = snapshot->pci_count = 0;
	snapshot->needs_root = false;
	for (size_t i = 0; i < inventory->device_count; i++)
		inventory->devices[i]->published = NULL;
	find_management(inventory);
	if (devices && functions)
		publish_devices(inventory, devices);
	else
		TEXT_SET(snapshot->unreadable, "cannot read the node: out of memory");
	inventory_find_judged(inventory);
	if (devices && functions)
		publish_pci(inventory, functions);
}
