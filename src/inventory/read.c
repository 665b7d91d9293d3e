/*
 * The inventory's unit set: the node's identity, the listings of RDMA devices and of the PCI bus,
 * a unit for each device and function that those find, and one for the cables.
 */
#include "inventory/read.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "inventory/read_identity.h"

/* The kernel allows a second for a bus reset, and then polls. */
enum { LONGEST_RESET = 2000 };

/* A function whose device has not returned within RELOAD_TIME must be reported then. */
static bool a_reload_has_ended(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->unserved_count; i++)
		if (snapshot->unserved[i].since &&
		    clock_mono() >= snapshot->unserved[i].since + RELOAD_TIME)
			return true;
	return false;
}

static unsigned assign(struct unit_set *set, unsigned sweep)
{
	struct inventory *inventory = (struct inventory *)set;

	if (!inventory->bus_list->out && a_reload_has_ended(inventory->snapshot))
		sweep |= SWEEP_PCIE | SWEEP_CONFIG;
	inventory_assign(inventory, sweep);
	return sweep;
}

/* Counters wait until the card is identified. */
static unsigned prepare_device(struct inventory *inventory, struct device_unit *device)
{
	unsigned parts = device->unit.pending;

	if (parts & SWEEP_COUNTERS && !inventory_may_count(inventory, device, &device->may_count))
		parts &= ~SWEEP_COUNTERS;
	device->polled = device->judged;
	return parts;
}

static void prepare_function(struct inventory *inventory, struct pci_unit *function)
{
	const struct unserved *unserved =
		snapshot_unserved(inventory->snapshot, function->result.address);

	function->unserved = unserved && unserved->state >= UNSERVED_NO_MODULE;
	function->reset_time = MIN(LONGEST_RESET, inventory->context->deadline * 3 / 4);
}

static unsigned prepare(struct unit_set *set, struct node_unit *unit)
{
	struct inventory *inventory = (struct inventory *)set;
	int rc = 0;

	if (unit->device)
		return prepare_device(inventory, (struct device_unit *)unit);
	if (unit == inventory->device_list)
		device_list_prepare(inventory);
	else if (unit == inventory->bus_list)
		rc = bus_list_prepare(inventory);
	else if (unit == inventory->cables)
		rc = inventory->device_source->prepare_cables(unit, inventory->snapshot);
	else if (unit != inventory->identity)
		prepare_function(inventory, (struct pci_unit *)unit);
	return rc < 0 ? 0 : unit->pending;
}

static struct source_reading *function_reading(const struct inventory *inventory)
{
	return &inventory->snapshot->readings[inventory->function_source->id];
}

static bool has_trouble(const struct inventory *inventory)
{
	return inventory->snapshot->unreadable[0] ||
	       function_reading(inventory)->state != READING_CURRENT;
}

static bool take(struct unit_set *set, struct node_unit *unit)
{
	struct inventory *inventory = (struct inventory *)set;

	if (unit->take(unit) == 0)
		unit->has_result = true;
	else if (errno == ESTALE) /* SWEEP_PCIE forces a full listing, even with `many_vfs` */
		inventory->device_list->pending |= SWEEP_PCIE;
	if (unit->is_listing)
		return !has_trouble(inventory);
	return unit == inventory->identity || inventory_publish_unit(inventory, unit);
}

static bool is_unread(const struct node_unit *unit)
{
	return !unit->has_result && !unit->hung_file[0] && !unit->takes_turns;
}

/*
 * A listing that works again may find parts that have never been read. Its trouble lasts until they
 * have been, or the judge would take such a port for missing, and such a GPU for healthy.
 */
static void end_trouble(struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->pci_count; i++)
		if (is_unread(&inventory->pci[i]->unit))
			return;
	*function_reading(inventory) = (struct source_reading){0};
	for (size_t i = 0; i < inventory->device_count; i++)
		if (is_unread(&inventory->devices[i]->unit))
			return;
	if (inventory->devices_listed)
		inventory->snapshot->unreadable[0] = '\0';
}

static void say_late(const struct inventory *inventory, const char *folder, char *why, size_t size)
{
	text_format(why, size, "listing %s has not ended within %s", folder,
		    units_format_duration(inventory->context->deadline).text);
}

static void publish(struct unit_set *set)
{
	struct inventory *inventory = (struct inventory *)set;
	struct snapshot *snapshot = inventory->snapshot;
	struct source_reading *functions = function_reading(inventory);

	if (has_trouble(inventory))
		end_trouble(inventory);
	/* An uptime that is never read again would prolong the boot grace for ever. */
	if (inventory->identity->hung_file[0])
		snapshot->uptime = UNKNOWN;
	if (inventory->device_list->hung_file[0])
		say_late(inventory, DEVICES_FOLDER, snapshot->unreadable,
			 sizeof snapshot->unreadable);
	if (inventory->bus_list->hung_file[0]) {
		functions->state = READING_LATE;
		say_late(inventory, PCI_FOLDER, functions->why, sizeof functions->why);
	}
	inventory_publish(inventory);
}

static void destroy(struct unit_set *set)
{
	struct inventory *inventory = (struct inventory *)set;
	struct node_unit *unit;

	for (size_t i = 0; (unit = inventory_unit(inventory, i)); i++)
		pool_abandon(inventory->context->pool, &unit->task);
	inventory->snapshot->device_count = 0; /* their ports belonged to the units */
	free(inventory->devices);
	free(inventory->pci);
	free(inventory);
}

static struct unit_set *create(struct node_context *context)
{
	struct inventory *inventory = malloc(sizeof *inventory);

	if (!inventory)
		return NULL;
	*inventory = (struct inventory){
		{assign, prepare, take, publish, destroy}, context, &context->snapshot};
	FOR_EACH_SOURCE (source) {
		if (source->reader->devices)
			inventory->device_source = source->reader->devices;
		if (source->reader->functions)
			inventory->function_source = source;
	}
	if (!inventory->device_source || !(inventory->identity = identity_create(context)) ||
	    !(inventory->device_list = device_list_create(inventory)) ||
	    !(inventory->bus_list = bus_list_create(inventory)) ||
	    !(inventory->cables = inventory->device_source->create_cables(context->tree))) {
		destroy(&inventory->set);
		return NULL;
	}
	inventory_find_judged(inventory);
	return &inventory->set;
}

unit_set_fn *const inventory_reader = create;
