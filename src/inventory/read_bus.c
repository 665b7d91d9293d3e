/*
 * Lists the PCI functions that matter: GPUs, adapters with or without a device, and their bridges.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "base/units.h"
#include "inventory/pci_config.h"
#include "inventory/read.h"
#include "inventory/read_unserved.h"

struct found_function {
	char path[PATH_SIZE];
	enum pci_kind kind;
};

struct bus_list {
	struct node_unit unit;
	struct inventory *inventory; /* not for the worker */
	/* The input: the sorted addresses that devices account for, and the last `unserved`. */
	char (*served)[PCI_SIZE];
	size_t served_count;
	struct unserved *before;
	size_t before_count;
	/* The result. */
	struct found_function *found;
	size_t found_count;
	struct unserved *unserved;
	size_t unserved_count;
	int rc;
};

/* By class and vendor, which leaves out NVSwitches (bridges) and the BMC's display. */
static const struct {
	int class, vendor;
} gpu_kinds[] = {
	{0x0300, 0x10de}, {0x0302, 0x10de}, {0x0300, 0x1002}, {0x0302, 0x1002},
	{0x0380, 0x1002}, {0x1200, 0x1002}, {0x0380, 0x8086}, {0x1200, 0x1da3},
};

static bool could_be_gpu(int64_t class, int64_t vendor)
{
	for (size_t i = 0; i < COUNT(gpu_kinds); i++)
		if (gpu_kinds[i].class == class >> 8 &&
		    (vendor == UNKNOWN || gpu_kinds[i].vendor == vendor))
			return true;
	return false;
}

static bool is_gpu(struct folder *folder)
{
	int64_t class = folder_number(folder, "class", NULL, 0xffffff);
	int64_t vendor = folder_number(folder, "vendor", NULL, 0xffff);
	uint8_t header[CONFIG_HEADER_SIZE];

	/* One bad file must not look like a missing GPU. */
	if (class == UNKNOWN || vendor == UNKNOWN) {
		if (folder_bytes(folder, "config", NULL, header, sizeof header) < 12)
			return false;
		vendor = header[0] | header[1] << 8;
		class = header[10] << 8 | header[11] << 16;
	}
	return could_be_gpu(class, vendor) && !folder_has(folder, "physfn");
}

/* This runs for hundreds of functions, so it opens only the file and not its folder. */
static int64_t read_class(struct reader *reader, const char *address)
{
	char path[PATH_SIZE], text[16] = "";
	int64_t class = UNKNOWN;
	int fd;

	TEXT_FORMAT(path, PCI_FOLDER "/%s/class", address);
	fd = root_open_file(reader->tree->root, path, O_RDONLY);
	if (fd >= 0 && pread(fd, text, sizeof text - 1, 0) > 0)
		units_integer(text, 0, 0xffffff, &class, NULL);
	file_close(fd);
	return class;
}

static struct pci_unit *insert_function(struct inventory *inventory, size_t at, const char *path,
					enum pci_kind kind)
{
	struct pci_unit *function = inventory->function_source->reader->functions->create(
		inventory->context->tree, path, kind);

	if (!function)
		return NULL;
	if (!ARRAY_PUSH(inventory->pci, inventory->pci_count)) {
		pool_abandon(inventory->context->pool, &function->unit.task);
		return NULL;
	}
	for (size_t i = inventory->pci_count - 1; i > at; i--)
		inventory->pci[i] = inventory->pci[i - 1];
	return inventory->pci[at] = function;
}

/* The function at that real path, and the bridges above it. */
static int see_functions(struct inventory *inventory, const char *real, enum pci_kind kind)
{
	char path[PATH_SIZE];

	TEXT_SET(path, real);
	for (char *slash; (slash = strrchr(path, '/')); kind = PCI_BRIDGE) {
		bool found;
		size_t at = inventory_pci_position(inventory, slash + 1, &found);
		struct pci_unit *function =
			found ? inventory->pci[at] : insert_function(inventory, at, path, kind);

		if (!function)
			return -1;
		function->unit.seen = true;
		if (!function->depth)
			break;
		*slash = '\0';
	}
	return 0;
}

int inventory_see_adapters(struct inventory *inventory)
{
	int rc = 0;

	for (size_t i = 0; i < inventory->pci_count; i++)
		inventory->pci[i]->unit.seen = false;
	for (size_t i = 0; i < inventory->device_count; i++)
		rc |= see_functions(inventory, inventory->devices[i]->pci_path, PCI_ADAPTER);
	return rc;
}

static int add_found(struct bus_list *list, const struct folder *folder, enum pci_kind kind)
{
	struct found_function function = {.kind = kind}, *added;

	if (reader_resolve(folder->reader, folder->path, function.path) < 0 ||
	    !pci_path_cut(function.path))
		return 0;
	if (!(added = ARRAY_PUSH(list->found, list->found_count)))
		return -1;
	*added = function;
	return 0;
}

static int compare_unserved(const void *a, const void *b)
{
	return strcmp(((const struct unserved *)a)->pci, ((const struct unserved *)b)->pci);
}

void inventory_note_gone(struct inventory *inventory, const struct device *device)
{
	struct snapshot *snapshot = inventory->snapshot;
	struct unserved *function;

	if (!device->pci[0] ||
	    !(function = ARRAY_PUSH(snapshot->unserved, snapshot->unserved_count)))
		return;
	*function = (struct unserved){.state = UNSERVED_CHANGING, .since = clock_mono()};
	TEXT_SET(function->pci, device->pci);
	TEXT_SET(function->name, device->name);
	ARRAY_SORT(snapshot->unserved, snapshot->unserved_count, compare_unserved);
}

static int compare_addresses(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Searches sorted items that each begin with a PCI address. */
static const void *find_address(const char *address, const void *items, size_t count, size_t size)
{
	return count ? bsearch(address, items, count, size, compare_addresses) : NULL;
}

static int see_unserved(struct bus_list *list, struct folder *folder)
{
	struct unserved function, *added;

	if (!unserved_read(
		    folder,
		    find_address(folder->name, list->before, list->before_count, sizeof function),
		    &function))
		return 0;
	if (!(added = ARRAY_PUSH(list->unserved, list->unserved_count)))
		return -1;
	*added = function;
	if (function.is_virtual || !function.does_rdma)
		return 0;
	return add_found(list, folder, PCI_ADAPTER);
}

static int see_address(struct bus_list *list, const struct folder *bus, const char *address)
{
	struct folder function;
	int64_t class;
	int rc = 0;

	if (find_address(address, list->served, list->served_count, PCI_SIZE))
		return 0;
	class = read_class(bus->reader, address);
	folder_enter(&function, bus, address);
	if (unserved_class_fits(class))
		rc = see_unserved(list, &function);
	else if ((class == UNKNOWN || could_be_gpu(class, UNKNOWN)) && is_gpu(&function))
		rc = add_found(list, &function, PCI_GPU);
	folder_close(&function);
	return rc;
}

static void run(struct task *task)
{
	struct bus_list *list = (struct bus_list *)task;
	struct strlist addresses = {0};
	struct folder bus;

	folder_init(&bus, &task->reader, PCI_FOLDER);
	list->rc = folder_list(&bus, &addresses);
	for (size_t i = 0; list->rc == 0 && i < addresses.count; i++)
		list->rc = see_address(list, &bus, addresses.items[i]);
	folder_close(&bus);
	strlist_free(&addresses);
	ARRAY_SORT(list->unserved, list->unserved_count, compare_unserved);
}

static void clear(struct bus_list *list)
{
	free(list->served);
	free(list->before);
	free(list->found);
	free(list->unserved);
	list->served = NULL;
	list->found = NULL;
	list->before = list->unserved = NULL;
	list->served_count = list->before_count = list->found_count = list->unserved_count = 0;
}

int bus_list_prepare(struct inventory *inventory)
{
	struct bus_list *list = (struct bus_list *)inventory->bus_list;
	const struct snapshot *snapshot = inventory->snapshot;

	clear(list);
	inventory->bus_is_stale = false;
	if (inventory_see_adapters(inventory) < 0 ||
	    !(list->served = calloc(inventory->pci_count + 1, PCI_SIZE)) ||
	    ARRAY_COPY(list->before, snapshot->unserved, snapshot->unserved_count) < 0)
		return -1;
	list->before_count = snapshot->unserved_count;
	for (size_t i = 0; i < inventory->pci_count; i++)
		if (inventory->pci[i]->unit.seen)
			memcpy(list->served[list->served_count++],
			       inventory->pci[i]->result.address, PCI_SIZE);
	return 0;
}

static void drop_unseen(struct inventory *inventory)
{
	for (size_t i = inventory->pci_count; i--;) {
		if (inventory->pci[i]->unit.seen)
			continue;
		pool_abandon(inventory->context->pool, &inventory->pci[i]->unit.task);
		ARRAY_REMOVE(inventory->pci, inventory->pci_count, i);
	}
}

/* The adapters' functions are still marked as seen from bus_list_prepare. */
static int take(struct node_unit *unit)
{
	struct bus_list *list = (struct bus_list *)unit;
	struct inventory *inventory = list->inventory;
	struct snapshot *snapshot = inventory->snapshot;

	if (inventory->bus_is_stale) /* another listing is pending */
		return 0;
	for (size_t i = 0; i < list->found_count; i++)
		list->rc |= see_functions(inventory, list->found[i].path, list->found[i].kind);
	drop_unseen(inventory);
	snapshot->pci_listed = list->rc == 0;
	free(snapshot->unserved);
	snapshot->unserved = list->unserved;
	snapshot->unserved_count = list->unserved_count;
	list->unserved = NULL;
	clear(list);
	inventory_publish(inventory);
	return 0;
}

static void destroy(struct task *task)
{
	clear((struct bus_list *)task);
	reader_free(&task->reader);
	free(task);
}

struct node_unit *bus_list_create(struct inventory *inventory)
{
	struct bus_list *list = calloc(1, sizeof *list);

	if (!list)
		return NULL;
	list->unit = (struct node_unit){.task = {run, destroy},
					.take = take,
					.reads = SWEEP_PCIE,
					.is_listing = true,
					.follows_listings = true};
	list->inventory = inventory;
	reader_init(&list->unit.task.reader, inventory->context->tree);
	return &list->unit;
}
