/* What the files of the inventory's unit set share: see read.c. The node's thread. */
#ifndef RIPSTOP_INVENTORY_READ_H
#define RIPSTOP_INVENTORY_READ_H

#include "inventory/read_units.h"

struct inventory {
	struct unit_set set;
	struct node_context *context;
	struct snapshot *snapshot; /* its devices share their ports with the units' results */
	const struct device_source *device_source;
	const struct source *function_source;

	struct node_unit *identity, *device_list, *bus_list, *cables;
	struct device_unit **devices; /* in natural order */
	size_t device_count;
	struct pci_unit **pci; /* by address */
	size_t pci_count;

	bool turns_under_way; /* see read_turns.c */
	size_t next_turn;
	bool many_vfs;	     /* so many virtual functions that a listing is costly */
	bool devices_listed; /* the last listing of devices succeeded */
	bool bus_is_stale;   /* devices came or went after the listing of the bus began */
};

/* read_devices.c and read_bus.c. The listings are NULL without memory. */
struct node_unit *device_list_create(struct inventory *inventory);
void device_list_prepare(struct inventory *inventory);
struct node_unit *bus_list_create(struct inventory *inventory);
int bus_list_prepare(struct inventory *inventory);
/* Adds a unit for each device's function and the bridges above it, and marks those as seen. */
int inventory_see_adapters(struct inventory *inventory);
/* Notes that a device has gone, while its function may still be there. */
void inventory_note_gone(struct inventory *inventory, const struct device *device);

/* read_turns.c */
/* Every unit in turn; NULL at the end. */
struct node_unit *inventory_unit(const struct inventory *inventory, size_t index);
/* Where the address is in `pci`, or would be. */
size_t inventory_pci_position(const struct inventory *inventory, const char *address, bool *found);
void inventory_find_judged(struct inventory *inventory);
/* Adds each unit's share of a sweep to its pending reads. */
void inventory_assign(struct inventory *inventory, unsigned sweep);

/* read_publish.c */
/* Whether it is known yet that the device's counters may, or may not, be opened. */
bool inventory_may_count(const struct inventory *inventory, const struct device_unit *device,
			 bool *may);
/* Rebuilds the snapshot's devices and functions. */
void inventory_publish(struct inventory *inventory);
/* Call it after each take, which frees the old ports. False if a rebuild is needed as well. */
bool inventory_publish_unit(struct inventory *inventory, struct node_unit *unit);

#endif
