#include "source/host/mounts.h"

#include "base/text.h"

const struct mounts_reading *mounts_reading(const struct snapshot *snapshot)
{
	static const struct mounts_reading none;
	const struct mounts_reading *reading = snapshot->readings[SOURCE_MOUNTS].values;

	return reading ? reading : &none;
}

const struct mount *mounts_find(const struct mounts_reading *reading, const char *name)
{
	for (size_t i = 0; i < reading->count; i++)
		if (text_equal(reading->mounts[i].name, name))
			return &reading->mounts[i];
	return NULL;
}
