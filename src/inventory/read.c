#include "inventory/read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/text.h"

enum { MOST_DEVICES = 4096 };

struct node_unit *inventory_unit(const struct inventory *inventory, size_t index)
{
	if (index < inventory->device_count)
		return &inventory->devices[index]->unit;
	index -= inventory->device_count;
	if (index < inventory->pci_count)
		return &inventory->pci[index]->unit;
	return index == inventory->pci_count ? inventory->cables : NULL;
}

void inventory_fail(struct inventory *inventory, const char *what)
{
	struct error err;

	error_errno(&err, "cannot read %s", what);
	TEXT_SET(inventory->snapshot.unreadable, err.text);
}

static bool is_short_of_resources(void)
{
	return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

/* A renamed device keeps its last values until it is read, so that it never seems to be missing. */
static void inherit(struct device_unit *device, const struct device_unit *old)
{
	struct device copy;

	if (!old || !old->unit.has_result || device_copy(&copy, &old->result) < 0)
		return;
	TEXT_SET(copy.name, device->result.name);
	for (size_t i = 0; i < copy.port_count; i++)
		TEXT_FORMAT(copy.ports[i].name, "%s:%d", copy.name, copy.ports[i].number);
	device->result = copy;
	device->marks_management = old->marks_management;
	device->unit.has_result = true;
}

/* Returns 1 if it is new, 0 if it is known or no device, and -1 on failure. */
static int see_device(struct inventory *inventory, struct folder *folder, const char *name,
		      size_t *hint)
{
	uint64_t generation = device_generation(folder, name);
	struct device_unit *device, **slot, *renamed = NULL;

	if (!generation)
		return is_short_of_resources() ? -1 : 0;
	for (size_t step = 0; step < inventory->device_count; step++) {
		device = inventory->devices[(*hint + step) % inventory->device_count];
		if (device->result.generation != generation)
			continue;
		renamed = device;
		if (text_equal(device->name, name)) {
			device->unit.seen = true;
			*hint += step + 1;
			return 0;
		}
	}
	if (!(device = device_unit_create(inventory->reader.tree, name, generation)))
		return -1;
	if (!(slot = ARRAY_PUSH(inventory->devices, inventory->device_count))) {
		pool_abandon(inventory->pool, &device->unit.task);
		return -1;
	}
	*slot = device;
	inherit(device, renamed);
	device->unit.seen = true;
	return 1;
}

static int compare_devices(const void *a, const void *b)
{
	return text_compare_natural((*(struct device_unit *const *)a)->name,
				    (*(struct device_unit *const *)b)->name);
}

/* No folder means no devices, unless the root is no node at all. */
static int list_devices(struct folder *folder, struct strlist *names)
{
	int rc = folder_list(folder, names);
	struct folder sys;

	if (rc < 0 && errno == ENOENT) {
		folder_init(&sys, folder->reader, "sys");
		rc = folder_fd(&sys) < 0 ? -1 : 0;
		folder_close(&sys);
	}
	if (rc == 0 && names->count > MOST_DEVICES) {
		errno = E2BIG;
		rc = -1;
	}
	return rc;
}

/* Marks the devices that are there, and sets `added` if any is new. */
static int see_devices(struct inventory *inventory, bool *added)
{
	struct strlist names = {0};
	struct folder folder;
	size_t hint = 0;
	int rc;

	folder_init(&folder, &inventory->reader, DEVICES_FOLDER);
	rc = list_devices(&folder, &names);
	for (size_t i = 0; rc >= 0 && i < names.count; i++)
		if (strlen(names.items[i]) < NAME_SIZE)
			*added |= (rc = see_device(inventory, &folder, names.items[i], &hint)) > 0;
	if (rc < 0 && errno == ENOENT)
		TEXT_SET(inventory->snapshot.unreadable,
			 "the root has no sys folder; --root needs a tree shaped like /");
	else if (rc < 0)
		inventory_fail(inventory, DEVICES_FOLDER);
	folder_close(&folder);
	strlist_free(&names);
	return rc;
}

static bool any_unseen(const struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->device_count; i++)
		if (!inventory->devices[i]->unit.seen)
			return true;
	return false;
}

/* Returns whether any came or went. After a failure, none is taken to have gone. */
static bool survey_devices(struct inventory *inventory)
{
	bool changed = false;
	int rc = see_devices(inventory, &changed);

	/* One that was renamed during the listing is under neither name in it. */
	if (rc >= 0 && any_unseen(inventory))
		rc = see_devices(inventory, &changed);
	for (size_t i = inventory->device_count; i--;) {
		struct node_unit *unit = &inventory->devices[i]->unit;
		const struct device *device = inventory->devices[i]->published;
		bool gone = !unit->seen && rc >= 0;

		unit->seen = false;
		if (gone) {
			if (device && device->role != ROLE_PLANES)
				inventory_note_gone(inventory, device);
			pool_abandon(inventory->pool, &unit->task);
			ARRAY_REMOVE(inventory->devices, inventory->device_count, i);
			changed = true;
		}
	}
	if (changed)
		ARRAY_SORT(inventory->devices, inventory->device_count, compare_devices);
	return changed;
}

/* Any change of a judged device shows here. On sysfs a new one does not, but it sends a uevent. */
static bool seems_unchanged(struct inventory *inventory)
{
	struct timespec before = inventory->devices_changed;
	struct folder folder;
	struct stat st = {0};
	bool same;

	folder_init(&folder, &inventory->reader, DEVICES_FOLDER);
	same = fstat(folder_fd(&folder), &st) == 0 && st.st_mtim.tv_sec == before.tv_sec &&
	       st.st_mtim.tv_nsec == before.tv_nsec;
	inventory->devices_changed = st.st_mtim;
	FOR_EACH_ACTIVE(inventory, unit)
	{
		const struct device_unit *device = (const struct device_unit *)unit;

		if (same && unit->is_device)
			same = device_generation(&folder, device->name) ==
			       device->result.generation;
	}
	folder_close(&folder);
	return same;
}

bool inventory_survey(struct inventory *inventory, bool pci)
{
	char *unreadable = inventory->snapshot.unreadable;
	bool failed_before = unreadable[0];

	if (inventory->crowded && seems_unchanged(inventory) && !pci && !failed_before)
		return false;
	unreadable[0] = '\0';
	if (!survey_devices(inventory) && !pci)
		return failed_before || unreadable[0];
	inventory_survey_bus(inventory);
	return true;
}

static int64_t earlier(int64_t so_far, int64_t began)
{
	return began && (!so_far || began + RELOAD_TIME < so_far) ? began + RELOAD_TIME : so_far;
}

int64_t inventory_reload_end(const struct inventory *inventory)
{
	const struct snapshot *snapshot = &inventory->snapshot;
	int64_t end = 0;

	for (size_t i = 0; i < snapshot->unserved_count; i++)
		end = earlier(end, snapshot->unserved[i].since);
	return end;
}

void inventory_free(struct inventory *inventory)
{
	struct node_unit *unit;

	for (size_t i = 0; (unit = inventory_unit(inventory, i)); i++)
		pool_abandon(inventory->pool, &unit->task);
	free(inventory->devices);
	free(inventory->pci);
	inventory->snapshot.device_count = 0;
	snapshot_free(&inventory->snapshot);
	reader_free(&inventory->reader);
}
