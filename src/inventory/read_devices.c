/*
 * Lists the RDMA devices. The worker compares the folder with its own list of entries, and creates
 * a unit for each new device. The node's thread then adopts those units, and drops the units of
 * devices that have gone.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "inventory/read.h"

enum { MOST_DEVICES = 4096 };

struct entry {
	char name[NAME_SIZE];
	uint64_t generation;
	struct device_unit *unit; /* it belongs to the listing while `is_new` is set */
	bool is_new, seen, polled;
};

struct device_list {
	struct node_unit unit;
	struct inventory *inventory; /* not for the worker */
	const struct device_source *source;
	struct entry *entries; /* between runs, in the order of the inventory's devices */
	size_t count;
	bool may_skip;		 /* a quick check for changes is enough */
	struct timespec changed; /* the folder's time at the last check */
	bool came_or_went;
	struct error problem; /* empty if the last listing succeeded */
};

uint64_t device_generation(struct folder *devices, const char *name)
{
	const struct tree *tree = devices->reader->tree;
	char path[PATH_SIZE];
	struct stat st;
	int fd;

	if (tree->keep_open) /* sysfs has no link that leads out, which saves two calls */
		return fstatat(folder_fd(devices), name, &st, 0) == 0 && S_ISDIR(st.st_mode)
			       ? st.st_ino
			       : 0;
	TEXT_FORMAT(path, DEVICES_FOLDER "/%s", name);
	fd = root_open_file(tree->root, path, O_PATH | O_DIRECTORY);
	if (fd < 0 || fstat(fd, &st) < 0)
		st.st_ino = 0;
	file_close(fd);
	return st.st_ino;
}

static bool is_short_of_resources(void)
{
	return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

/* Returns -1 on failure. `hint` is where the next entry is likely to be. */
static int see_device(struct device_list *list, struct folder *folder, const char *name,
		      size_t *hint)
{
	uint64_t generation = device_generation(folder, name);
	struct entry *entry;

	if (!generation)
		return is_short_of_resources() ? -1 : 0;
	for (size_t step = 0; step < list->count; step++) {
		entry = &list->entries[(*hint + step) % list->count];
		if (entry->generation == generation && text_equal(entry->name, name)) {
			entry->seen = true;
			*hint += step + 1;
			return 0;
		}
	}
	if (!(entry = ARRAY_PUSH(list->entries, list->count)))
		return -1;
	*entry = (struct entry){.generation = generation, .is_new = true, .seen = true};
	TEXT_SET(entry->name, name);
	if (!(entry->unit = list->source->create(folder->reader, name, generation))) {
		list->count--;
		return -1;
	}
	list->came_or_went = true;
	return 0;
}

/* No folder means no devices, unless the root is not a node's tree at all. */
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

/* Marks the devices that are there. */
static int see_devices(struct device_list *list)
{
	struct strlist names = {0};
	struct folder folder;
	size_t hint = 0;
	int rc;

	folder_init(&folder, &list->unit.task.reader, DEVICES_FOLDER);
	rc = list_devices(&folder, &names);
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		if (strlen(names.items[i]) < NAME_SIZE)
			rc = see_device(list, &folder, names.items[i], &hint);
	if (rc < 0 && errno == ENOENT)
		error_set(&list->problem,
			  "the root has no sys folder; --root needs a tree shaped like /");
	else if (rc < 0)
		error_errno(&list->problem, "cannot read " DEVICES_FOLDER);
	folder_close(&folder);
	strlist_free(&names);
	return rc;
}

static bool any_unseen(const struct device_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (!list->entries[i].seen)
			return true;
	return false;
}

/* Any change of a judged device shows here. On sysfs a new one does not, but it sends a uevent. */
static bool seems_unchanged(struct device_list *list)
{
	struct folder folder;
	struct stat st = {0};
	bool same;

	folder_init(&folder, &list->unit.task.reader, DEVICES_FOLDER);
	same = fstat(folder_fd(&folder), &st) == 0 && st.st_mtim.tv_sec == list->changed.tv_sec &&
	       st.st_mtim.tv_nsec == list->changed.tv_nsec;
	list->changed = st.st_mtim;
	for (size_t i = 0; same && i < list->count; i++) {
		const struct entry *entry = &list->entries[i];

		same = !entry->polled ||
		       device_generation(&folder, entry->name) == entry->generation;
	}
	folder_close(&folder);
	return same;
}

static void run(struct task *task)
{
	struct device_list *list = (struct device_list *)task;

	list->came_or_went = false;
	if (list->may_skip && seems_unchanged(list) && !(task->parts & SWEEP_PCIE) &&
	    !list->problem.text[0])
		return;
	list->problem.text[0] = '\0';
	for (size_t i = 0; i < list->count; i++)
		list->entries[i].seen = false;
	/* A device that was renamed during the listing is under neither name in it. */
	if (see_devices(list) == 0 && any_unseen(list) && see_devices(list) == 0)
		list->came_or_went |= any_unseen(list);
}

/* A renamed device keeps its last values until it is read, so that it never seems to be missing. */
static void inherit(struct device_unit *device, const struct device_unit *old)
{
	struct device copy;

	if (!old->unit.has_result || device_copy(&copy, &old->result) < 0)
		return;
	TEXT_SET(copy.name, device->result.name);
	for (size_t i = 0; i < copy.port_count; i++)
		TEXT_FORMAT(copy.ports[i].name, "%s:%d", copy.name, copy.ports[i].number);
	device->result = copy;
	device->marks_management = old->marks_management;
	device->unit.has_result = true;
}

static void adopt(struct inventory *inventory, struct entry *entry)
{
	for (size_t i = 0; i < inventory->device_count; i++)
		if (inventory->devices[i]->result.generation == entry->generation &&
		    !entry->unit->unit.has_result)
			inherit(entry->unit, inventory->devices[i]);
	entry->is_new = false;
}

static bool was_renamed(const struct device_list *list, const struct entry *old)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i].seen && list->entries[i].generation == old->generation)
			return true;
	return false;
}

static void drop(struct device_list *list, size_t index)
{
	struct device_unit *unit = list->entries[index].unit;

	if (unit->published && unit->published->role != ROLE_PLANES &&
	    !was_renamed(list, &list->entries[index]))
		inventory_note_gone(list->inventory, unit->published);
	pool_abandon(list->inventory->context->pool, &unit->unit.task);
	ARRAY_REMOVE(list->entries, list->count, index);
}

static int compare_entries(const void *a, const void *b)
{
	return text_compare_natural(((const struct entry *)a)->name,
				    ((const struct entry *)b)->name);
}

/* After a failed listing, no device counts as gone. */
static void apply_changes(struct device_list *list)
{
	struct inventory *inventory = list->inventory;

	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i].is_new)
			adopt(inventory, &list->entries[i]);
	for (size_t i = list->count; !list->problem.text[0] && i--;)
		if (!list->entries[i].seen)
			drop(list, i);
	ARRAY_SORT(list->entries, list->count, compare_entries);
	for (size_t i = 0; i < list->count; i++)
		inventory->devices[i] = list->entries[i].unit;
	inventory->device_count = list->count;
}

static int take(struct node_unit *unit)
{
	struct device_list *list = (struct device_list *)unit;
	struct inventory *inventory = list->inventory;
	struct device_unit **devices;

	inventory->devices_listed = !list->problem.text[0];
	if (!inventory->devices_listed)
		TEXT_SET(inventory->snapshot->unreadable, list->problem.text);
	if (!list->came_or_went && list->count == inventory->device_count)
		return 0;
	if (!(devices = reallocarray(inventory->devices, list->count + 1,
				     sizeof(struct device_unit *)))) {
		TEXT_SET(inventory->snapshot->unreadable,
			 "cannot read " DEVICES_FOLDER ": out of memory");
		inventory->devices_listed = false;
		return -1;
	}
	inventory->devices = devices;
	apply_changes(list);
	inventory_see_adapters(inventory);
	inventory->bus_list->pending |= SWEEP_STATE;
	inventory->bus_is_stale = true;
	inventory_publish(inventory);
	return 0;
}

void device_list_prepare(struct inventory *inventory)
{
	struct device_list *list = (struct device_list *)inventory->device_list;

	list->may_skip = inventory->many_vfs;
	for (size_t i = 0; inventory->many_vfs && i < inventory->device_count; i++)
		list->entries[i].polled = !inventory->devices[i]->unit.takes_turns;
}

static void destroy(struct task *task)
{
	struct device_list *list = (struct device_list *)task;

	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i].is_new)
			list->entries[i].unit->unit.task.destroy(&list->entries[i].unit->unit.task);
	free(list->entries);
	reader_free(&task->reader);
	free(list);
}

struct node_unit *device_list_create(struct inventory *inventory)
{
	struct device_list *list = malloc(sizeof *list);

	if (!list)
		return NULL;
	*list = (struct device_list){
		{.task = {run, destroy}, .take = take, .reads = SWEEP_ALL, .is_listing = true},
		inventory,
		inventory->device_source};
	reader_init(&list->unit.task.reader, inventory->context->tree);
	return &list->unit;
}
