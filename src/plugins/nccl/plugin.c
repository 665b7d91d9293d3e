/*
 * What NCCL finds when it loads the plugin. It asks for ncclProfiler_vN, from its newest N down,
 * and takes the first that it gets.
 *
 * NCCL loads one profiler. If it would have found the user's own without us, it must get that one,
 * in exactly the versions that it has. So each symbol is an indirect function: dlsym runs its
 * resolver, and returns the user's table, ours, or NULL.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/nccl/events.h"
#include "tracer/loaded.h"
#include "tracer/tracer.h"

#define VERSIONS 10
#define SETTING "NCCL_PROFILER_PLUGIN="
#define NAME_SIZE 256 /* NCCL's limit */

static void *users_tables[VERSIONS];
static bool stays_out, is_settled;

static bool read_setting(const char *path, char name[NAME_SIZE])
{
	FILE *file = fopen(path, "re");
	char line[sizeof SETTING - 1 + NAME_SIZE];
	bool found = false;

	while (file && !found && fgets(line, sizeof line, file))
		if ((found = !strncmp(line, SETTING, strlen(SETTING))))
			snprintf(name, NAME_SIZE, "%s", line + strlen(SETTING));
	name[strcspn(name, "\n")] = '\0';
	if (file)
		fclose(file);
	return found;
}

/* Our variable hides the same one in NCCL's files. */
static bool find_setting(char name[NAME_SIZE])
{
	const char *chosen = getenv("NCCL_CONF_FILE"), *home = getenv("HOME");
	char path[PATH_MAX];

	snprintf(path, sizeof path, "%s/.nccl.conf", home ? home : "");
	return read_setting(chosen && chosen[0] ? chosen : path, name) ||
	       read_setting("/etc/nccl.conf", name);
}

static void *open_plugin(const char *kind, const char *name, int flags)
{
	bool is_named = name && name[0];
	void *library = is_named ? dlopen(name, RTLD_NOW | flags) : NULL;
	char file[NAME_SIZE + 32];

	snprintf(file, sizeof file, "libnccl-%s%s%s.so", kind, is_named ? "-" : "",
		 is_named ? name : "");
	return library ? library : dlopen(file, RTLD_NOW | flags);
}

/* Without a profiler's library, NCCL looks for one in its network plugin. */
__attribute__((constructor)) static void find_users_plugin(void)
{
	char name[NAME_SIZE] = "", symbol[32];
	void *library;

	stays_out = find_setting(name) && !strcasecmp(name, "none");
	if (stays_out || strstr(name, "libripstop-trace-nccl"))
		return;
	if (!(library = open_plugin("profiler", name, 0)))
		library = open_plugin("net", getenv("NCCL_NET_PLUGIN"), RTLD_NOLOAD);
	for (int version = 1; library && version < VERSIONS; version++) {
		snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
		users_tables[version] = dlsym(library, symbol);
		stays_out |= users_tables[version] != NULL;
	}
}

/* PyTorch's recorder follows the job without us, and must not be marked as having given up. */
static void give_up(const char *why)
{
	if (!is_settled && !loaded_has_pytorch())
		tracer_give_up(SEGMENT_NCCL, why);
	is_settled = true;
}

/* A future NCCL that asks for none of our symbols gives no earlier chance to say so. */
__attribute__((destructor)) static void report_unknown_version(void)
{
	give_up("this NCCL takes neither version 4 nor 5 of the profiler interface; upgrade Ripstop");
}

static const void *table_for(int version)
{
	if (stays_out) {
		give_up("NCCL loads one profiler plugin, and the job has chosen its own");
		return users_tables[version];
	}
	if (version < 4)
		give_up("this NCCL is older than 2.27, and does not report enough to its profiler");
	if (version != 4 && version != 5)
		return NULL;
	is_settled = true;
	return version == 4 ? &events_v4 : &events_v5;
}

#define EXPORT_VERSION(n)                                             \
	__attribute__((used)) static void (*resolve_v##n(void))(void) \
	{                                                             \
		return (void (*)(void))table_for(n);                  \
	}                                                             \
	__attribute__((visibility("default"), ifunc("resolve_v" #n))) void ncclProfiler_v##n(void)

EXPORT_VERSION(1);
EXPORT_VERSION(2);
EXPORT_VERSION(3);
EXPORT_VERSION(4);
EXPORT_VERSION(5);
EXPORT_VERSION(6);
EXPORT_VERSION(7);
EXPORT_VERSION(8);
EXPORT_VERSION(9);
