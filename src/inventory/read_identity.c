#include "inventory/read_identity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/root.h"
#include "base/text.h"
#include "base/units.h"
#include "reader/capture.h"

/* Listed while they are loaded. nvidia_peermem is listed either way. */
static const char *const stack_modules[] = {
	"ib_core", "mlx_compat", "mlx5_core", "mlx5_ib",  "mlx4_core", "irdma",	 "bnxt_re",
	"efa",	   "mana_ib",	 "hfi1",      "rdma_rxe", "nvidia",    "amdgpu", "nv_peer_mem",
};

void host_read_identity(struct reader *reader, struct snapshot *snapshot)
{
	struct folder folder;

	folder_init(&folder, reader, "proc/sys/kernel");
	if (!FOLDER_TEXT(&folder, "hostname", snapshot->hostname)) {
		gethostname(snapshot->hostname, sizeof snapshot->hostname - 1);
		text_clean(snapshot->hostname);
	}
	FOLDER_TEXT(&folder, "osrelease", snapshot->kernel);
	folder_close(&folder);
	folder_init(&folder, reader, "sys/class/dmi/id");
	FOLDER_TEXT(&folder, "product_name", snapshot->product);
	FOLDER_TEXT(&folder, "product_uuid", snapshot->uuid);
	folder_close(&folder);
}

void host_read_boot(struct reader *reader, struct snapshot *snapshot)
{
	struct folder folder;
	char text[64];

	folder_init(&folder, reader, "proc/sys/kernel/random");
	if (!reader->tree->live || !snapshot->boot_id[0])
		FOLDER_TEXT(&folder, "boot_id", snapshot->boot_id);
	folder_close(&folder);
	folder_init(&folder, reader, "proc");
	FOLDER_TEXT(&folder, "uptime", text);
	folder_close(&folder);
	text[strcspn(text, " ")] = '\0';
	if (units_duration(text, &snapshot->uptime, NULL) < 0)
		snapshot->uptime = UNKNOWN;
}

struct module_sources {
	struct folder folder; /* sys/module */
	bool has_list;
	struct buf list; /* proc/modules, behind a newline */
};

static bool is_listed(const struct module_sources *sources, const char *name)
{
	char start[NAME_SIZE + 2];

	TEXT_FORMAT(start, "\n%s ", name);
	return strstr(buf_text(&sources->list), start);
}

static void read_module(struct module_sources *sources, const char *name, struct module *module)
{
	struct folder folder;
	char state[16], kernel_name[NAME_SIZE];

	TEXT_SET(module->name, name);
	TEXT_SET(kernel_name, name);
	for (char *c = kernel_name; (c = strpbrk(c, "-/."));)
		*c = '_';
	folder_enter(&folder, &sources->folder, kernel_name);
	module->loaded = sources->has_list ? is_listed(sources, kernel_name) : UNKNOWN;
	if (folder_fd(&sources->folder) >= 0) {
		if (folder_fd(&folder) < 0)
			module->loaded = errno == ENOENT ? 0 : module->loaded;
		else if (!FOLDER_TEXT(&folder, "initstate", state)) /* built into the kernel */
			module->loaded = 1;
		else if (module->loaded)
			module->loaded =
				!text_equal(state, "going") && !text_equal(state, "coming");
	}
	module->version[0] = '\0';
	if (module->loaded == 1)
		FOLDER_TEXT(&folder, "version", module->version);
	folder_close(&folder);
}

static int add_module(struct snapshot *found, struct module_sources *sources, const char *name,
		      bool always)
{
	struct module module = {0}, *added;

	if (snapshot_module(found, name))
		return 0;
	read_module(sources, name, &module);
	if (!always && module.loaded != 1)
		return 0;
	if (!(added = ARRAY_PUSH(found->modules, found->module_count)))
		return -1;
	*added = module;
	return 0;
}

/* NVIDIA's stack gives mlx5_core a version such as 24.10-1.1.4; old inbox ones say 5.0-0. */
static void name_stack(struct snapshot *snapshot)
{
	const struct module *core = snapshot_module(snapshot, "mlx5_core");
	const char *dash = core ? strchr(core->version, '-') : NULL;
	bool is_kernels =
		core && snapshot->kernel[0] && text_equal(core->version, snapshot->kernel);

	snapshot->stack[0] = '\0';
	if (snapshot_module(snapshot, "mlx_compat") || (dash && strchr(dash, '.') && !is_kernels))
		TEXT_FORMAT(snapshot->stack, "OFED %s", core ? core->version : "");
	else if (snapshot_module(snapshot, "ib_core"))
		TEXT_FORMAT(snapshot->stack, "inbox %s", snapshot->kernel);
	text_trim(snapshot->stack);
}

static void note_unloading(struct module *module, const struct module *before)
{
	if (module->loaded || !before)
		return;
	module->unloaded_at = before->loaded == 1 ? clock_mono() : before->unloaded_at;
	if (clock_mono() - module->unloaded_at >= RELOAD_TIME)
		module->unloaded_at = 0;
}

void host_read_modules(struct reader *reader, struct snapshot *snapshot,
		       const struct strlist *wanted)
{
	struct module_sources sources = {0};
	struct snapshot found = {0};
	int rc;

	folder_init(&sources.folder, reader, "sys/module");
	buf_putc(&sources.list, '\n');
	sources.has_list =
		root_read(reader->tree->root, "proc/modules", 1 << 20, &sources.list, NULL) == 0 &&
		strstr(buf_text(&sources.list), " Live ");
	if (sources.has_list)
		capture_file(reader->tree->capture, "proc/modules", sources.list.data + 1,
			     sources.list.len - 1);
	rc = add_module(&found, &sources, "nvidia_peermem", true);
	for (size_t i = 0; i < wanted->count; i++)
		rc |= add_module(&found, &sources, wanted->items[i], true);
	for (size_t i = 0; i < COUNT(stack_modules); i++)
		rc |= add_module(&found, &sources, stack_modules[i], false);
	folder_close(&sources.folder);
	buf_free(&sources.list);
	for (size_t i = 0; reader->tree->keep_open && i < found.module_count; i++)
		note_unloading(&found.modules[i], snapshot_module(snapshot, found.modules[i].name));
	free(rc == 0 ? snapshot->modules : found.modules);
	if (rc == 0) {
		snapshot->modules = found.modules;
		snapshot->module_count = found.module_count;
		name_stack(snapshot);
	}
}
