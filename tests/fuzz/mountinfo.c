/* The lines of /proc/1/mountinfo, in which any user with a FUSE mount chooses some fields. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "source/host/mount_name.h"
#include "source/host/mountinfo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void expect_clean(const char *text)
{
	char cleaned[256];

	TEXT_SET(cleaned, text);
	text_clean(cleaned);
	if (!text_equal(cleaned, text))
		abort();
}

static void expect_reversible(const char *name)
{
	char path[SUBJECT_SIZE], again[SUBJECT_SIZE];

	TEXT_SET(path, name);
	mount_unescape(path);
	if (!mount_name_from_path(again, path) || !text_equal(again, name))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct mount_probe probe = {.name = "/home/alice"};
	struct mounts_reading reading = {.probes = &probe, .probe_count = 1};
	char *text = strndup((const char *)data, size), *rest = text;
	struct mount mount;

	for (char *line; (line = strsep(&rest, "\n"));) {
		if (!mountinfo_parse(line, &mount))
			continue;
		expect_clean(mount.name);
		expect_clean(mount.type);
		expect_clean(mount.source);
		expect_reversible(mount.name);
		if (mountinfo_keep(&reading, &mount, true) > 0 &&
		    mounts_find(&reading, mount.name)->id != mount.id)
			abort();
		mounts_is_permanent(&reading, &mount);
	}
	free(reading.mounts);
	free(text);
	return 0;
}
