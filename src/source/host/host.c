#include "source/host/host.h"

#include <string.h>

#include "base/text.h"
#include "source/table.h"

const struct host_reading *host_reading(const struct snapshot *snapshot)
{
	static const struct host_reading unknown = {
		.memory = UNKNOWN,
		.retired_memory = UNKNOWN,
		.cpus = UNKNOWN,
		.present_cpus = UNKNOWN,
		.clock_synchronised = UNKNOWN,
	};
	const struct host_reading *reading = snapshot->readings[SOURCE_HOST].values;

	return reading ? reading : &unknown;
}

struct dimm *host_dimm(const struct host_reading *reading, const char *label)
{
	for (size_t i = 0; i < reading->dimm_count; i++)
		if (text_equal(reading->dimms[i].label, label))
			return &reading->dimms[i];
	return NULL;
}

struct disk *host_disk(const struct host_reading *reading, const char *name)
{
	for (size_t i = 0; i < reading->disk_count; i++)
		if (text_equal(reading->disks[i].name, name))
			return &reading->disks[i];
	return NULL;
}

bool disk_is_image(const char *name)
{
	return text_starts(name, "loop") || text_starts(name, "sr");
}

void disk_name_from_path(char *name)
{
	char *path = text_starts(name, "nvme") ? strchr(name, 'c') : NULL;
	const char *rest = path ? strchr(path, 'n') : NULL;

	if (rest)
		memmove(path, rest, strlen(rest) + 1);
}
