/* Reads one PCI function. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "inventory/pci_config.h"
#include "inventory/read_units.h"
#include "reader/values.h"

enum { MOST_LANES = 32 };

struct pci_reader {
	struct pci_unit shared;
	struct pci_function work;
	int port_type;
	bool has_levels; /* see read_idle_widths */
};

/* The ids that a function shows while it comes out of reset. A lost one shows all ones. */
#define NOT_READY 0xffff0001

/* Real configuration space is slow, so it is read by the register; a file is read whole. */
struct config {
	int fd;
	ssize_t len;
	uint8_t bytes[CONFIG_SIZE];
};

static int64_t read_register(void *arg, unsigned offset)
{
	struct config *config = arg;
	uint8_t *at = config->bytes + offset;

	if (offset + 4 > CONFIG_SIZE)
		return UNKNOWN;
	if (config->fd >= 0 ? pread(config->fd, at, 4, offset) != 4 : offset + 4 > config->len)
		return UNKNOWN;
	return at[0] | at[1] << 8 | at[2] << 16 | (int64_t)at[3] << 24;
}

static void read_config(struct pci_reader *pci, struct folder *folder, bool walk)
{
	const struct tree *tree = folder->reader->tree;
	struct pci_function *function = &pci->work;
	struct config config = {.fd = -1};

	if (tree->live && !tree->capture)
		config.fd = folder_open_file(folder, "config");
	else
		config.len = folder_bytes(folder, "config", NULL, config.bytes, CONFIG_SIZE);
	/* A virtual function's ids are all ones too, but not its class. */
	function->fallen =
		read_register(&config, 0) >= NOT_READY && read_register(&config, 8) == UINT32_MAX;
	if (walk) {
		struct capabilities found = config_capabilities(read_register, &config);

		pci->port_type = found.port_type;
		function->max_read_request = found.max_read_request;
		function->ats = found.ats;
		function->acs_redirect = found.acs_redirect;
		folder->reader->denied =
			read_register(&config, CONFIG_HEADER_SIZE - 4) != UNKNOWN &&
			read_register(&config, CONFIG_HEADER_SIZE) == UNKNOWN;
	}
	file_close(config.fd);
}

static double read_speed(struct folder *folder, const char *name)
{
	char text[32];

	FOLDER_TEXT(folder, name, text);
	return value_link_speed(text);
}

/* Without a link the kernel shows 0, 63 or 255. */
static int read_width(struct folder *folder, const char *name)
{
	int64_t width = folder_number(folder, name, NULL, MOST_LANES);

	return width > 0 ? (int)width : UNKNOWN;
}

static void read_link(struct pci_function *function, struct folder *folder)
{
	static const char *const aer_files[AER_COUNT] = {"aer_dev_correctable", "aer_dev_nonfatal",
							 "aer_dev_fatal"};

	function->speed = read_speed(folder, "current_link_speed");
	function->max_speed = read_speed(folder, "max_link_speed");
	function->width = read_width(folder, "current_link_width");
	function->max_width = read_width(folder, "max_link_width");
	for (int i = 0; i < AER_COUNT; i++) {
		char text[2048];
		ssize_t len = folder_bytes(folder, aer_files[i], NULL, text, sizeof text - 1);

		text[len < 0 ? 0 : len] = '\0';
		function->aer[i] = value_aer_total(text);
	}
	function->read_at = clock_mono();
}

/*
 * amdgpu lists the levels that it moves a link through, as in "0: 2.5GT/s, x1 619Mhz". All but the
 * widest save power. Reading them wakes the GPU and they do not change, so once is enough.
 */
static void read_idle_widths(struct pci_reader *pci, struct folder *folder)
{
	char text[512];
	ssize_t len = folder_bytes(folder, "pp_dpm_pcie", NULL, text, sizeof text - 1);
	uint64_t widths = 0;
	long widest = 0;

	pci->has_levels = len > 0;
	text[len < 0 ? 0 : len] = '\0';
	for (char *at = text; (at = strstr(at, ", x"));) {
		long width = strtol(at + strlen(", x"), &at, 10);

		if (width < 1 || width > MOST_LANES)
			continue;
		widths |= UINT64_C(1) << width;
		widest = MAX(widest, width);
	}
	pci->work.idle_widths = widths & ~(UINT64_C(1) << widest);
}

/*
 * A read of `driver_override` waits for a running probe, so it is read only without a driver.
 */
static bool is_set_aside(const struct pci_function *function, struct folder *folder)
{
	uint8_t data[VPD_LIMIT];
	char override[32];
	struct vpd vpd;
	ssize_t len;

	if (function->fallen || driver_is_vfio(function->driver))
		return false;
	if (!function->driver[0] && FOLDER_TEXT(folder, "driver_override", override) &&
	    !text_equal(override, "(null)"))
		return true;
	len = folder_bytes(folder, "vpd", NULL, data, sizeof data);
	vpd_parse(data, len < 0 ? 0 : (size_t)len, &vpd);
	return vpd.management;
}

/* Returns whether it answered both before and after, so that no value is from within a reset. */
static bool read_function(struct pci_reader *pci, struct folder *folder, unsigned parts)
{
	bool answered;

	read_config(pci, folder, parts & SWEEP_CONFIG);
	answered = !pci->work.fallen;
	if (parts & SWEEP_PCIE)
		read_link(&pci->work, folder);
	read_config(pci, folder, false);
	return answered && !pci->work.fallen;
}

static void run(struct task *task)
{
	enum { RETRY_MS = 50 };
	struct pci_reader *pci = (struct pci_reader *)task;
	struct pci_function *function = &pci->work;
	/* Values from while it read as all ones are useless, so everything is read again. */
	unsigned parts = function->fallen ? SWEEP_PCIE | SWEEP_CONFIG : task->parts;
	int64_t give_up = clock_mono() + (function->fallen ? 0 : pci->shared.reset_time);
	bool was_fallen = function->fallen, answered;
	struct folder folder;

	folder_init(&folder, &task->reader, pci->shared.path);
	if (parts & SWEEP_CONFIG) {
		function->vendor = (int)folder_number(&folder, "vendor", NULL, 0xffff);
		function->id = (int)folder_number(&folder, "device", NULL, 0xffff);
		function->numa_node = (int)folder_number(&folder, "numa_node", NULL, 4096);
	}
	if (function->kind != PCI_BRIDGE)
		folder_link(&folder, "driver", function->driver, sizeof function->driver);
	/* In a bus reset it reads as all ones. The snapshot keeps its last values meanwhile. */
	while (!(answered = read_function(pci, &folder, parts)) && clock_mono() < give_up)
		poll(NULL, 0, RETRY_MS);
	function->fallen |= was_fallen && !answered;
	if (!pci->has_levels && !function->fallen && text_equal(function->driver, "amdgpu"))
		read_idle_widths(pci, &folder);
	function->set_aside = pci->shared.unserved && is_set_aside(function, &folder);
	folder_close(&folder);
}

static int take(struct node_unit *unit)
{
	struct pci_reader *pci = (struct pci_reader *)unit;

	pci->shared.result = pci->work;
	pci->shared.port_type = pci->port_type;
	return 0;
}

static void destroy(struct task *task)
{
	reader_free(&task->reader);
	free(task);
}

/* Reads sys/devices/pci0000:48/0000:48:01.0/0000:49:00.0 for the root bus and the depth. */
static void locate(struct pci_reader *pci, const char *path)
{
	size_t len;

	for (const char *at = path; at[len = strcspn(at, "/")]; at += len + 1) {
		pci->shared.depth = value_is_pci_address(at, len) ? pci->shared.depth + 1 : 0;
		if (text_starts(at, "pci") && memchr(at, ':', len))
			value_text(at, len, pci->work.bus, sizeof pci->work.bus);
	}
}

/* The kernel holds back a read of `config` until a reset has ended. */
static enum wait_kind waits_for(const struct node_unit *unit, const char *at)
{
	return unit->task.reader.tree->live && text_ends(at, "/config") ? WAIT_RESET : WAIT_DEVICE;
}

static struct pci_unit *create(struct tree *tree, const char *path, enum pci_kind kind)
{
	struct pci_reader *pci = calloc(1, sizeof *pci);
	const char *slash = strrchr(path, '/');

	if (!pci)
		return NULL;
	pci->shared.unit = (struct node_unit){
		.task = {.run = run, .destroy = destroy},
		.take = take,
		.waits_for = waits_for,
		.follows_listings = true,
		.reads = SWEEP_PCIE | SWEEP_CONFIG,
		.pending = SWEEP_PCIE | SWEEP_CONFIG,
	};
	reader_init(&pci->shared.unit.task.reader, tree);
	TEXT_SET(pci->shared.path, path);
	pci_function_init(&pci->work, slash ? slash + 1 : path, kind);
	pci->port_type = UNKNOWN;
	locate(pci, path);
	take(&pci->shared.unit);
	return &pci->shared;
}

static const struct function_source functions = {create};

const struct source_reader pcie_reader = {.functions = &functions};
