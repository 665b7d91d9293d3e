/* Which PCI functions matter: GPUs, adapters with and without a device, and the bridges above. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "base/units.h"
#include "inventory/read.h"
#include "source/pcie/read_config.h"
#include "inventory/read_unserved.h"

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

/* For the hundreds of functions that do not matter: one open, where a folder would cost two. */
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

static struct pci_unit *insert_function(struct inventory *inventory, size_t at, const char *path,
					enum pci_kind kind)
{
	struct pci_unit *function = pci_unit_create(inventory->reader.tree, path, kind);

	if (!function)
		return NULL;
	if (!ARRAY_PUSH(inventory->pci, inventory->pci_count)) {
		pool_abandon(inventory->pool, &function->unit.task);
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

static int see_folder(struct inventory *inventory, const struct folder *folder, enum pci_kind kind)
{
	char real[PATH_SIZE];

	if (reader_resolve(&inventory->reader, folder->path, real) < 0 || !pci_path_cut(real))
		return 0;
	return see_functions(inventory, real, kind);
}

static int compare_unserved(const void *a, const void *b)
{
	return strcmp(((const struct unserved *)a)->pci, ((const struct unserved *)b)->pci);
}

void inventory_note_gone(struct inventory *inventory, const struct device *device)
{
	struct snapshot *snapshot = &inventory->snapshot;
	struct unserved *function;

	if (!device->pci[0] ||
	    !(function = ARRAY_PUSH(snapshot->unserved, snapshot->unserved_count)))
		return;
	*function = (struct unserved){.state = UNSERVED_CHANGING, .since = clock_mono()};
	TEXT_SET(function->pci, device->pci);
	TEXT_SET(function->name, device->name);
}

static int see_unserved(struct inventory *inventory, struct folder *folder, struct snapshot *found)
{
	struct unserved function, *added;

	if (!unserved_read(folder, snapshot_unserved(&inventory->snapshot, folder->name),
			   &function))
		return 0;
	if (!(added = ARRAY_PUSH(found->unserved, found->unserved_count)))
		return -1;
	*added = function;
	if (function.is_virtual || !function.does_rdma)
		return 0;
	return see_folder(inventory, folder, PCI_ADAPTER);
}

static int see_address(struct inventory *inventory, const struct folder *bus, const char *address,
		       struct snapshot *found)
{
	bool known;
	size_t at = inventory_pci_position(inventory, address, &known);
	struct folder function;
	int64_t class;
	int rc = 0;

	if (known && inventory->pci[at]->unit.seen)
		return 0;
	class = read_class(&inventory->reader, address);
	folder_enter(&function, bus, address);
	if (unserved_class_fits(class))
		rc = see_unserved(inventory, &function, found);
	else if ((class == UNKNOWN || could_be_gpu(class, UNKNOWN)) && is_gpu(&function))
		rc = see_folder(inventory, &function, PCI_GPU);
	folder_close(&function);
	return rc;
}

/* The functions that have a device are seen already. */
static int see_bus(struct inventory *inventory)
{
	struct snapshot *snapshot = &inventory->snapshot, found = {0};
	struct strlist addresses = {0};
	struct folder bus;
	int rc;

	ARRAY_SORT(snapshot->unserved, snapshot->unserved_count, compare_unserved);
	folder_init(&bus, &inventory->reader, PCI_FOLDER);
	rc = folder_list(&bus, &addresses);
	for (size_t i = 0; rc == 0 && i < addresses.count; i++)
		rc = see_address(inventory, &bus, addresses.items[i], &found);
	folder_close(&bus);
	strlist_free(&addresses);
	ARRAY_SORT(found.unserved, found.unserved_count, compare_unserved);
	free(snapshot->unserved);
	snapshot->unserved = found.unserved;
	snapshot->unserved_count = found.unserved_count;
	return rc;
}

void inventory_survey_bus(struct inventory *inventory)
{
	int rc = 0;

	for (size_t i = 0; i < inventory->device_count; i++)
		rc |= see_functions(inventory, inventory->devices[i]->pci_path, PCI_ADAPTER);
	rc |= see_bus(inventory);
	inventory->snapshot.pci_listed = rc == 0;
	for (size_t i = inventory->pci_count; i--;) {
		struct node_unit *unit = &inventory->pci[i]->unit;
		bool gone = !unit->seen;

		unit->seen = false;
		if (gone) {
			pool_abandon(inventory->pool, &unit->task);
			ARRAY_REMOVE(inventory->pci, inventory->pci_count, i);
		}
	}
}
