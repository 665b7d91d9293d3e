/* Reads how much memory there is, and EDAC's counts of errors (drivers/edac/edac_mc_sysfs.c). */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "source/host/read.h"

#define MOST_BYTES ((int64_t)1 << 52)
enum { MEMINFO_LIMIT = 64 << 10, MOST_DIMMS = 1024, MOST_NODES = 1024 };

static int64_t meminfo_bytes(const struct buf *meminfo, const char *key)
{
	const char *line = strstr(buf_text(meminfo), key);
	char *unit = NULL;
	int64_t kib = line ? strtoll(line + strlen(key), &unit, 10) : UNKNOWN;

	return kib >= 0 && kib < MOST_BYTES >> 10 && text_starts(unit, " kB") ? kib << 10 : UNKNOWN;
}

static int64_t memory_without_cpus(struct folder *nodes, const char *name)
{
	struct buf meminfo = {0};
	char path[PATH_SIZE], cpus[8];
	struct folder node;
	int64_t bytes;

	folder_enter(&node, nodes, name);
	if (folder_bytes(&node, "cpulist", NULL, cpus, sizeof cpus) == 1 &&
	    TEXT_FORMAT(path, "%s/meminfo", node.path))
		reader_file(node.reader, path, MEMINFO_LIMIT, &meminfo, NULL);
	bytes = meminfo_bytes(&meminfo, "MemTotal:");
	buf_free(&meminfo);
	folder_close(&node);
	return MAX(bytes, 0);
}

static void read_device_memory(struct host_reading *reading, struct reader *reader)
{
	struct strlist names = {0};
	struct folder nodes;

	folder_init(&nodes, reader, "sys/devices/system/node");
	folder_list(&nodes, &names);
	for (size_t i = 0; i < MIN(names.count, MOST_NODES); i++)
		if (text_starts(names.items[i], "node"))
			reading->device_memory += memory_without_cpus(&nodes, names.items[i]);
	strlist_free(&names);
	folder_close(&nodes);
}

/* MemTotal includes huge pages, but not what is reserved for a crash kernel. */
static void read_sizes(struct host_reading *reading, struct reader *reader)
{
	struct buf meminfo = {0};
	struct folder kernel;
	int64_t reserved;

	reader_file(reader, "proc/meminfo", MEMINFO_LIMIT, &meminfo, NULL);
	reading->memory = meminfo_bytes(&meminfo, "MemTotal:");
	reading->retired_memory = meminfo_bytes(&meminfo, "HardwareCorrupted:");
	buf_free(&meminfo);
	folder_init(&kernel, reader, "sys/kernel");
	reserved = folder_number(&kernel, "kexec_crash_size", NULL, MOST_BYTES);
	folder_close(&kernel);
	if (reading->memory != UNKNOWN && reserved != UNKNOWN)
		reading->memory += reserved;
}

/* The ranks of one DIMM can share a label, so their counts are added up. */
static int add_counts(struct host_reading *reading, const char *label, struct folder *folder,
		      const char *corrected_file, const char *uncorrected_file)
{
	int64_t corrected = folder_number(folder, corrected_file, NULL, UINT32_MAX);
	int64_t uncorrected = folder_number(folder, uncorrected_file, NULL, UINT32_MAX);
	struct dimm *dimm = host_dimm(reading, label);

	if (corrected == UNKNOWN || uncorrected == UNKNOWN || reading->dimm_count == MOST_DIMMS)
		reading->has_edac = false;
	if (!reading->has_edac || !(corrected + uncorrected))
		return 0;
	if (!dimm && !(dimm = ARRAY_PUSH(reading->dimms, reading->dimm_count)))
		return -1;
	TEXT_SET(dimm->label, label);
	dimm->corrected += corrected;
	dimm->uncorrected += uncorrected;
	return 0;
}

static int read_dimm(struct host_reading *reading, struct folder *controller, const char *name)
{
	char label[SUBJECT_SIZE];
	struct folder dimm;
	int rc;

	folder_enter(&dimm, controller, name);
	if (!FOLDER_TEXT(&dimm, "dimm_label", label) || !label[0])
		TEXT_FORMAT(label, "%s/%s", controller->name, name);
	rc = add_counts(reading, label, &dimm, "dimm_ce_count", "dimm_ue_count");
	folder_close(&dimm);
	return rc;
}

/* A healthy controller costs two reads. */
static int read_controller(struct host_reading *reading, struct folder *all, const char *name)
{
	struct strlist names = {0};
	struct folder folder;
	int rc = 0;

	folder_enter(&folder, all, name);
	if (folder_number(&folder, "ce_count", NULL, UINT32_MAX) ||
	    folder_number(&folder, "ue_count", NULL, UINT32_MAX)) {
		rc = add_counts(reading, name, &folder, "ce_noinfo_count", "ue_noinfo_count");
		reading->has_edac &= folder_list(&folder, &names) == 0;
	}
	for (size_t i = 0; i < names.count; i++)
		if (text_starts(names.items[i], "dimm") || text_starts(names.items[i], "rank"))
			rc |= read_dimm(reading, &folder, names.items[i]);
	strlist_free(&names);
	folder_close(&folder);
	return rc;
}

int host_read_memory(struct host_reading *reading, struct reader *reader)
{
	struct strlist names = {0};
	struct folder all;
	bool any = false;
	int rc = 0;

	read_sizes(reading, reader);
	read_device_memory(reading, reader);
	folder_init(&all, reader, "sys/devices/system/edac/mc");
	reading->has_edac = folder_list(&all, &names) == 0;
	for (size_t i = 0; i < names.count; i++)
		if (text_starts(names.items[i], "mc")) {
			any = true;
			rc |= read_controller(reading, &all, names.items[i]);
		}
	reading->has_edac &= any;
	strlist_free(&names);
	folder_close(&all);
	return rc;
}
