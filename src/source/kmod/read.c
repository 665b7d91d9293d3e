/* Reads whether each module is loaded, and its version, from /sys/module and /proc/modules. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "reader/tree.h"
#include "source/kmod/kmod.h"
#include "spec/spec.h"

/* The drivers of adapters and GPUs. They are listed only while they are loaded. */
static const char *const drivers[] = {
	"ib_core", "mlx_compat", "mlx5_core", "mlx5_ib",  "mlx4_core", "irdma",	 "bnxt_re",
	"efa",	   "mana_ib",	 "hfi1",      "rdma_rxe", "nvidia",    "amdgpu", "nv_peer_mem",
};

/* A module starts with its last values, so that the read can tell that it has been unloaded. */
static int add_module(struct kmod_reading *reading, const struct kmod_reading *last,
		      const char *name, bool optional)
{
	const struct module *before = kmod_find(last, name);
	struct module *module;

	if (kmod_find(reading, name))
		return 0;
	if (!(module = ARRAY_PUSH(reading->modules, reading->count)))
		return -1;
	if (before)
		*module = *before;
	TEXT_SET(module->name, name);
	module->optional = optional;
	return 0;
}

static int prepare(void *values, const struct snapshot *snapshot, const struct spec *spec)
{
	const struct kmod_spec *needed = spec_section(spec, SOURCE_KMOD);
	const struct kmod_reading *last = kmod_reading(snapshot);
	int rc = add_module(values, last, "nvidia_peermem", false);

	for (size_t i = 0; i < needed->count; i++)
		rc |= add_module(values, last, needed->modules[i].name, false);
	for (size_t i = 0; i < COUNT(drivers); i++)
		rc |= add_module(values, last, drivers[i], true);
	return rc;
}

/* Yes, no or UNKNOWN, from the text of /proc/modules. */
static int is_listed(const char *list, const char *name)
{
	char line[NAME_SIZE + 2];

	if (!strstr(list, " Live "))
		return UNKNOWN;
	TEXT_FORMAT(line, "\n%s ", name);
	return text_starts(list, line + 1) || strstr(list, line);
}

/* Yes, no or UNKNOWN, from the module's folder in /sys/module and from is_listed. */
static int is_loaded(struct folder *folder, int listed)
{
	char state[16];

	if (folder_fd(folder) < 0)
		return errno == ENOENT ? 0 : listed;
	if (!FOLDER_TEXT(folder, "initstate", state))
		return 1; /* built into the kernel */
	return listed != 0 && !text_equal(state, "going") && !text_equal(state, "coming");
}

static void read_module(struct module *module, struct folder *all, const char *list)
{
	struct folder folder;
	char name[NAME_SIZE];

	TEXT_SET(name, module->name);
	for (char *c = name; (c = strpbrk(c, "-/."));)
		*c = '_';
	folder_enter(&folder, all, name);
	module->loaded = is_listed(list, name);
	if (folder_fd(all) >= 0)
		module->loaded = is_loaded(&folder, module->loaded);
	module->version[0] = '\0';
	if (module->loaded == 1)
		FOLDER_TEXT(&folder, "version", module->version);
	folder_close(&folder);
}

/* Only an agent on a real node can wait to see whether an unloaded module comes back. */
static void note_reload(struct module *module, bool was_loaded, const struct tree *tree)
{
	if (was_loaded)
		module->unloaded_at = clock_mono();
	if (module->loaded || !tree->keep_open || clock_mono() - module->unloaded_at >= RELOAD_TIME)
		module->unloaded_at = 0;
}

static int read_modules(void *values, struct reader *reader, struct error *err)
{
	struct kmod_reading *reading = values;
	struct buf list = {0};
	struct folder all;

	reader_file(reader, "proc/modules", 1 << 20, &list, NULL); /* either place is enough */
	folder_init(&all, reader, "sys/module");
	for (size_t i = reading->count; i--;) {
		struct module *module = &reading->modules[i];
		bool was_loaded = module->loaded == 1;

		read_module(module, &all, buf_text(&list));
		note_reload(module, was_loaded, reader->tree);
		if (module->optional && module->loaded != 1)
			ARRAY_REMOVE(reading->modules, reading->count, i);
	}
	folder_close(&all);
	buf_free(&list);
	return 0;
}

static void publish(void *values, struct snapshot *snapshot)
{
	kmod_name_stack(values, snapshot->kernel, snapshot->stack, sizeof snapshot->stack);
}

/* A module that is still missing when its time to reload ends must be reported then. */
static int64_t next_read(const void *values)
{
	const struct kmod_reading *reading = values;
	int64_t first = 0;

	for (size_t i = 0; i < reading->count; i++)
		if (reading->modules[i].unloaded_at &&
		    (!first || reading->modules[i].unloaded_at < first))
			first = reading->modules[i].unloaded_at;
	return first ? first + RELOAD_TIME : 0;
}

static void free_values(void *values)
{
	free(((struct kmod_reading *)values)->modules);
}

const struct source_reader kmod_reader = {
	.sweeps = SWEEP_CONFIG,
	.size = sizeof(struct kmod_reading),
	.prepare = prepare,
	.read = read_modules,
	.publish = publish,
	.next_read = next_read,
	.free_values = free_values,
};
