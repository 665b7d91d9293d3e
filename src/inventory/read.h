/* Which units a node has now, and the snapshot that their results make. The node's thread. */
#ifndef RIPSTOP_INVENTORY_READ_H
#define RIPSTOP_INVENTORY_READ_H

#include "reader/unit.h"

struct inventory {
	struct pool *pool;
	struct reader reader;
	struct node_scope scope;

	struct device_unit **devices; /* in natural order */
	size_t device_count;
	struct pci_unit **pci; /* by address */
	size_t pci_count;
	struct node_unit *cables;

	struct node_unit *active; /* see turns.c */
	bool turns_under_way;
	size_t next_turn;

	bool crowded;			 /* with virtual functions, so that a survey is costly */
	struct timespec devices_changed; /* the time of their folder, at the last survey */

	/* Its devices share their ports with the units' results. */
	struct snapshot snapshot;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `name` */
#define FOR_EACH_ACTIVE(inventory, name) \
	for (struct node_unit *name = (inventory)->active; name; name = (name)->next_active)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Every unit in turn; NULL at the end. */
struct node_unit *inventory_unit(const struct inventory *inventory, size_t index);
/*
 * Finds the devices that came or went, and with `pci` all that is on the bus. It asks no device
 * anything. Returns whether the snapshot has to be published again.
 */
bool inventory_survey(struct inventory *inventory, bool pci);
/* When the first wait for a driver or a module to return ends; 0 if there is none. */
int64_t inventory_reload_end(const struct inventory *inventory);
/* Makes each unit owe its share of a sweep. */
void inventory_assign(struct inventory *inventory, unsigned sweep);
/* Whether it is known yet that the device's counters may, or may not, be opened. */
bool inventory_may_count(const struct inventory *inventory, const struct device_unit *device,
			 bool *may);
/* Rebuilds the snapshot. */
void inventory_publish(struct inventory *inventory);
/* Call it after each take, which frees the old ports. False if a rebuild is needed as well. */
bool inventory_publish_unit(struct inventory *inventory, struct node_unit *unit);
void inventory_free(struct inventory *inventory);

/* For the files that share the work. */
void inventory_find_judged(struct inventory *inventory);
void inventory_survey_bus(struct inventory *inventory);
/* Before that: the device has gone, and its function may still be there. */
void inventory_note_gone(struct inventory *inventory, const struct device *device);
/* Where the address is in `pci`, or would be. */
size_t inventory_pci_position(const struct inventory *inventory, const char *address, bool *found);
/* Marks the snapshot as unreadable, with the text of errno. */
void inventory_fail(struct inventory *inventory, const char *what);

#endif
