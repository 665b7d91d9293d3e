/* Reads one RDMA device. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "inventory/pci_config.h"
#include "inventory/read_units.h"
#include "reader/netlink.h"
#include "reader/values.h"
#include "source/rdma/read_cables.h"
#include "source/rdma/read_port.h"

struct device_reader {
	struct device_unit shared;
	char path[PATH_SIZE];
	struct device work;
	struct port_files *files; /* one for each port */
	struct rdma_query rdma;
	bool identified, management;
	bool list_counters, vanished, reconfigured;
};

static void read_identity(struct device_reader *device, const struct folder *folder)
{
	uint8_t data[VPD_LIMIT];
	struct folder function;
	struct vpd vpd;
	ssize_t len;

	folder_enter(&function, folder, "device");
	folder_link(&function, "driver", device->work.driver, sizeof device->work.driver);
	device->work.role = folder_has(&function, "physfn") ? ROLE_VIRTUAL : ROLE_PHYSICAL;
	if (device->work.role == ROLE_VIRTUAL)
		folder_link(&function, "physfn", device->work.physfn, sizeof device->work.physfn);
	len = folder_bytes(&function, "vpd", NULL, data, sizeof data);
	folder->reader->denied = len < 0 && (errno == EACCES || errno == EPERM);
	folder_close(&function);
	vpd_parse(data, len < 0 ? 0 : (size_t)len, &vpd);
	if (device->work.serial[0] && vpd.serial[0] && !text_equal(device->work.serial, vpd.serial))
		for (size_t i = 0; i < device->work.port_count;
		     i++) /* the counts were another card's */
			port_forget_counters(&device->work.ports[i], &device->files[i],
					     folder->reader->tree);
	TEXT_SET(device->work.serial, vpd.serial);
	TEXT_SET(device->work.part, vpd.part);
	device->management = vpd.management;
	device->identified = true;
}

static void drop_ports(struct device_reader *device)
{
	for (size_t i = 0; i < device->work.port_count; i++)
		port_files_close(&device->work.ports[i], &device->files[i],
				 device->shared.unit.task.reader.tree);
	free(device->files);
	device->files = NULL;
	device_free(&device->work);
}

static size_t list_ports(const struct folder *folder, int numbers[MOST_PORTS])
{
	struct strlist names = {0};
	struct folder ports;
	size_t count = 0;
	uint64_t number;

	folder_enter(&ports, folder, "ports");
	folder_list(&ports, &names);
	for (size_t i = 0; i < names.count && count < MOST_PORTS; i++)
		if (value_counter(names.items[i], strlen(names.items[i]), &number) &&
		    number < 65536)
			numbers[count++] = (int)number;
	folder_close(&ports);
	strlist_free(&names);
	return count;
}

/* Returns whether the set of ports has changed. */
static bool find_ports(struct device_reader *device, const struct folder *folder)
{
	struct device *work = &device->work;
	int numbers[MOST_PORTS];
	size_t count = list_ports(folder, numbers);
	bool same = count == work->port_count;

	for (size_t i = 0; same && i < count; i++)
		same = work->ports[i].number == numbers[i];
	if (same)
		return false;
	drop_ports(device);
	device->files = count ? calloc(count, sizeof *device->files) : NULL;
	for (size_t i = 0; device->files && i < count; i++) {
		struct port *port = ARRAY_PUSH(work->ports, work->port_count);

		if (port)
			port_init(port, work->name, numbers[i]);
	}
	return true;
}

static void read_config(struct device_reader *device, struct folder *folder)
{
	struct device *work = &device->work;
	char text[64];

	/* VPD is slow, and a live card cannot change without becoming a new device. */
	if (!device->identified || !folder->reader->tree->live)
		read_identity(device, folder);
	FOLDER_TEXT(folder, "fw_ver", work->firmware);
	FOLDER_TEXT(folder, "board_id", work->board);
	FOLDER_TEXT(folder, "hca_type", work->model);
	FOLDER_TEXT(folder, "node_guid", text);
	value_guid(text, work->guid);
	for (size_t i = 0; i < work->port_count; i++)
		device->files[i].is_mlx5 = !work->driver[0] || text_starts(work->driver, "mlx5");
	ports_mark_lent(work, folder, &device->rdma);
	eswitch_find_netdevs(work, device->files, &device->rdma, folder->reader);
	for (size_t i = 0; i < work->port_count; i++)
		port_read_config(&work->ports[i], &device->files[i], folder);
	eswitch_mark_representors(work, device->files, folder->reader);
	device->list_counters = true;
}

static void read_counters(struct device_reader *device, const struct folder *folder)
{
	struct tree *tree = folder->reader->tree;

	for (size_t i = 0; i < device->work.port_count; i++) {
		if (device->shared.may_count)
			port_read_counters(&device->work.ports[i], &device->files[i], folder,
					   device->list_counters || !tree->keep_open);
		else
			port_forget_counters(&device->work.ports[i], &device->files[i], tree);
	}
	device->list_counters = false;
}

static bool is_still_there(struct device_reader *device, struct reader *reader)
{
	struct folder all;
	uint64_t generation;

	folder_init(&all, reader, DEVICES_FOLDER);
	generation = device_generation(&all, device->shared.name);
	folder_close(&all);
	return generation == device->work.generation;
}

static void run(struct task *task)
{
	struct device_reader *device = (struct device_reader *)task;
	unsigned parts = task->parts | (device->vanished ? SWEEP_CONFIG : 0);
	struct folder folder;

	folder_init(&folder, &task->reader, device->path);
	if ((parts & SWEEP_CONFIG || !device->work.port_count) && find_ports(device, &folder))
		parts |= SWEEP_STATE | SWEEP_CONFIG | ASK_RATES | ASK_ALL_PORTS;
	/* GIDs and netdevs follow the link, and a fault's alarm should name the current jobs. */
	for (size_t i = 0; parts & SWEEP_STATE && i < device->work.port_count; i++)
		if ((parts & ASK_ALL_PORTS || device->shared.polled.has[i]) &&
		    port_read_state(&device->work.ports[i], &device->files[i], &folder,
				    parts & ASK_RATES))
			parts |= SWEEP_CONFIG;
	if (parts & SWEEP_CONFIG)
		read_config(device, &folder);
	if (parts & SWEEP_COUNTERS)
		read_counters(device, &folder);
	if (parts & (SWEEP_COUNTERS | SWEEP_CONFIG | SWEEP_JOBS))
		netlink_resources(&task->reader, &device->rdma, &device->work,
				  parts & SWEEP_CONFIG);
	folder_close(&folder);
	device->reconfigured = parts & SWEEP_CONFIG;
	/* A device that was removed or renamed during the read looks broken, but is not. */
	device->vanished = parts & SWEEP_CONFIG && !is_still_there(device, &task->reader);
}

/* The NVLink management cards of HGX B200 and B300. Unlike the VPD, a board id needs no root. */
static bool is_management_board(const struct device *device)
{
	return text_equal(device->board, "MT_0000001121") ||
	       text_equal(device->board, "NVD0000000079");
}

static int take(struct node_unit *unit)
{
	struct device_reader *device = (struct device_reader *)unit;
	struct device copy;

	errno = ESTALE;
	if (device->vanished || device_copy(&copy, &device->work) < 0)
		return -1;
	device_free(&device->shared.result);
	device->shared.result = copy;
	device->shared.reconfigured = device->reconfigured;
	device->shared.marks_management = device->management || is_management_board(&copy);
	return 0;
}

static void destroy(struct task *task)
{
	struct device_reader *device = (struct device_reader *)task;

	drop_ports(device);
	device_free(&device->shared.result);
	reader_free(&task->reader);
	free(device);
}

static void find_function(struct device_reader *device, struct reader *reader)
{
	char link[PATH_SIZE], *real = device->shared.pci_path;
	const char *address = NULL;
	struct folder function;

	TEXT_FORMAT(link, "%s/device", device->path);
	if (reader_resolve(reader, link, real) == 0)
		address = pci_path_cut(real);
	if (!address)
		real[0] = '\0';
	TEXT_SET(device->work.pci, address);
	/* These send the device no command, and are needed even if its first read hangs. */
	folder_init(&function, reader, link);
	folder_link(&function, "driver", device->work.driver, sizeof device->work.driver);
	if (folder_has(&function, "physfn"))
		device->work.role = ROLE_VIRTUAL;
	folder_close(&function);
}

/* Reads of these files retry rtnl_lock in a loop, so they can starve while others get it. */
static bool spins_on_lock(const char *at)
{
	static const char *const files[] = {"/carrier", "/speed", "/phys_port_name", "/slaves"};

	for (size_t i = 0; i < COUNT(files); i++)
		if (text_ends(at, files[i]))
			return true;
	return false;
}

/*
 * No driver takes rtnl_lock for a counter or the VPD. Most take it to query a port, through
 * ib_get_eth_speed; mlx5, efa and hfi1 do not.
 */
static enum wait_kind waits_for(const struct node_unit *unit, const char *at)
{
	const char *driver = unit->device->driver;
	bool live = unit->task.reader.tree->live;
	bool is_port_file = at[strspn(at, DIGITS)] == '/'; /* a port's folder is its number */

	if (live && spins_on_lock(at))
		return WAIT_LOCK;
	if (strstr(at, "counters") || text_ends(at, "/vpd"))
		return WAIT_DEVICE;
	if (live && is_port_file &&
	    (text_starts(driver, "mlx5") || text_equal(driver, "efa") ||
	     text_equal(driver, "hfi1")))
		return WAIT_DEVICE;
	return WAIT_MAYBE_LOCK;
}

static struct device_unit *create(struct reader *reader, const char *name, uint64_t generation)
{
	struct device_reader *device = calloc(1, sizeof *device);

	if (!device)
		return NULL;
	device->shared.unit = (struct node_unit){
		.task = {.run = run, .destroy = destroy},
		.take = take,
		.waits_for = waits_for,
		.device = &device->shared.result,
		.reads = SWEEP_STATE | SWEEP_COUNTERS | SWEEP_CONFIG | SWEEP_JOBS,
		.pending = SWEEP_STATE | SWEEP_COUNTERS | SWEEP_CONFIG | ASK_RATES | ASK_ALL_PORTS,
	};
	reader_init(&device->shared.unit.task.reader, reader->tree);
	TEXT_SET(device->shared.name, name);
	TEXT_FORMAT(device->path, DEVICES_FOLDER "/%s", name);
	device_init(&device->work, name);
	text_clean(device->work.name);
	device->work.generation = generation;
	find_function(device, reader);
	device->shared.result = device->work;
	return &device->shared;
}

static const struct device_source devices = {create, cables_unit_create, cables_unit_prepare,
					     cables_unit_apply};

const struct source_reader rdma_reader = {.devices = &devices};
