#include "inventory/read_unserved.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "inventory/read_namespaces.h"
#include "inventory/read_units.h"

enum { NETWORK = 0x02, ETHERNET = 0x0200, INFINIBAND = 0x0207, SERIAL_INFINIBAND = 0x0c06 };

/*
 * The cards that are bought for RDMA, from the PCI tables of their drivers in Linux 6.12: mlx4 and
 * mlx5 (main.c), efa_main.c, bnxt.c, ice_devids.h and hfi1. Broadcom's and Intel's slower cards
 * serve mostly as ordinary ones, and are left out.
 */
static const struct model {
	int vendor, first_id, last_id;
	const char *module;
} models[] = {
	{0x15b3, 0x1002, 0x1010, "mlx4_core"}, {0x15b3, 0x1011, 0x10ff, "mlx5_core"},
	{0x15b3, 0x2101, 0x2101, "mlx5_core"}, {0x15b3, 0xa2d2, 0xa2df, "mlx5_core"},
	{0x1d0f, 0xefa0, 0xefaf, "efa"},       {0x14e4, 0x1750, 0x1752, "bnxt_en"},
	{0x14e4, 0x1760, 0x1763, "bnxt_en"},   {0x8086, 0x1591, 0x1593, "ice"},
	{0x8086, 0x24f0, 0x24f1, "hfi1"},
};

bool unserved_class_fits(int64_t class)
{
	return class >> 16 == NETWORK || class >> 8 == SERIAL_INFINIBAND;
}

static const char *module_of(const struct unserved *function)
{
	for (const struct model *model = models; model < models + COUNT(models); model++)
		if (model->vendor == function->vendor && function->id >= model->first_id &&
		    function->id <= model->last_id)
			return model->module;
	return NULL;
}

static void identify(struct folder *folder, struct unserved *function)
{
	int64_t class = folder_number(folder, "class", NULL, 0xffffff) >> 8;

	*function = (struct unserved){
		.vendor = (int)folder_number(folder, "vendor", NULL, 0xffff),
		.id = (int)folder_number(folder, "device", NULL, 0xffff),
		.is_virtual = folder_has(folder, "physfn"),
	};
	TEXT_SET(function->pci, folder->name);
	if (class == INFINIBAND || class == SERIAL_INFINIBAND)
		function->link_layer = LINK_INFINIBAND;
	else if (class == ETHERNET)
		function->link_layer = LINK_ETHERNET;
	TEXT_SET(function->module, module_of(function));
	function->does_rdma = function->module[0] || function->link_layer == LINK_INFINIBAND;
	folder_link(folder, "driver", function->driver, sizeof function->driver);
}

/* These drivers hand the card to a program, or keep other drivers from binding. */
static bool is_reserved(const char *driver)
{
	return strstr(driver, "uio") || text_equal(driver, "pci-stub") ||
	       text_equal(driver, "pciback");
}

static enum unserved_state state_by_module(struct reader *reader, const char *name)
{
	struct folder modules, module;
	char state[16];
	bool absent;

	folder_init(&modules, reader, "sys/module");
	folder_enter(&module, &modules, name);
	absent = folder_fd(&modules) >= 0 && folder_fd(&module) < 0;
	FOLDER_TEXT(&module, "initstate", state);
	folder_close(&module);
	folder_close(&modules);
	if (text_equal(state, "coming") || text_equal(state, "going"))
		return UNSERVED_LOADING;
	return absent ? UNSERVED_NO_MODULE : UNSERVED_FAILED;
}

/* A tree that holds no netdevs at all says nothing about this function's. */
static bool lacks_netdev(struct folder *folder, const char *owner)
{
	struct children netdevs = namespaces_count(folder, "net", owner);
	struct folder all;
	bool listed;

	folder_init(&all, folder->reader, NETDEVS_FOLDER);
	listed = folder_fd(&all) >= 0;
	folder_close(&all);
	return listed && !netdevs.here && netdevs.elsewhere <= 0;
}

/*
 * A driver reload, a firmware reset and a handover to or from a guest all take the RDMA device away
 * for some seconds, and look like a crash meanwhile. Only an agent can wait to see how it ends.
 */
static bool is_changing(const struct tree *tree, const struct unserved *before,
			struct unserved *function)
{
	if (!before || !tree->keep_open)
		return false;
	function->state = UNSERVED_CHANGING;
	function->since = unserved_is_lent(before) ? clock_mono() : before->since;
	return function->since && clock_mono() - function->since < RELOAD_TIME;
}

bool unserved_read(struct folder *folder, const struct unserved *before, struct unserved *function)
{
	struct children devices;
	char owner[32];

	identify(folder, function);
	if (before)
		TEXT_SET(function->name, before->name);
	function->state = UNSERVED_IN_GUEST;
	if (driver_is_vfio(function->driver))
		return true;
	TEXT_FORMAT(owner, "pci/%s", function->pci);
	devices = namespaces_count(folder, "infiniband", owner);
	if (devices.here)
		return false;
	namespaces_device_name(folder, function->name);
	function->state = UNSERVED_IN_POD;
	if (function->name[0] || devices.elsewhere > 0) {
		function->does_rdma = true;
		return true;
	}
	if (before)
		TEXT_SET(function->name, before->name);
	if (is_changing(folder->reader->tree, before, function))
		return true;
	function->since = 0;
	if (!function->does_rdma || function->is_virtual || is_reserved(function->driver) ||
	    !lacks_netdev(folder, owner))
		return false;
	function->state = state_by_module(folder->reader, function->module);
	return true;
}
