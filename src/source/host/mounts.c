#include "source/host/mounts.h"

#include "base/text.h"
#include "model/finding.h"
#include "source/host/mount_name.h"

static const char *const disk_types[] = {"ext2",  "ext3", "ext4", "xfs",
					 "btrfs", "zfs",  "f2fs", NULL};
static const char *const server_types[] = {
	"nfs",
	"nfs4",
	"lustre",
	"gpfs",
	"beegfs",
	"ceph",
	"wekafs",
	"panfs",
	"cifs",
	"smb3",
	"virtiofs",
	"fuse.glusterfs",
	"fuse.ceph-fuse",
	"fuse.daos",
	"fuse.juicefs",
	"fuse.quobyte",
	NULL,
};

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

const struct mount_probe *mounts_find_probe(const struct mounts_reading *reading, const char *name)
{
	for (size_t i = 0; i < reading->probe_count; i++)
		if (text_equal(reading->probes[i].name, name))
			return &reading->probes[i];
	return NULL;
}

bool mount_is_trigger(const struct mount *mount)
{
	return mount && text_equal(mount->type, "autofs");
}

bool mount_is_on_disk(const struct mount *mount)
{
	return mount && name_index(disk_types, mount->type) >= 0;
}

bool mount_is_on_server(const struct mount *mount)
{
	return mount && name_index(server_types, mount->type) >= 0;
}

bool mounts_is_automounted(const struct mounts_reading *reading, const char *name)
{
	for (size_t i = 0; i < reading->count; i++) {
		const struct mount *at = &reading->mounts[i];

		if (at->automounted &&
		    (text_equal(name, at->name) || mount_name_is_below(name, at->name)))
			return true;
	}
	return false;
}

/* NFS mounts an export inside another at first use, and unmounts it when it is idle. */
static bool is_inside_share(const struct mounts_reading *reading, const struct mount *mount)
{
	for (size_t i = 0; i < reading->count; i++) {
		const struct mount *at = &reading->mounts[i];

		if (mount_is_on_server(at) && text_equal(at->type, mount->type) &&
		    mount_name_is_below(mount->name, at->name))
			return true;
	}
	return false;
}

bool mounts_is_permanent(const struct mounts_reading *reading, const struct mount *mount)
{
	return (mount_is_on_disk(mount) || mount_is_on_server(mount)) &&
	       !text_starts(mount->source, "/dev/loop") &&
	       (!mount->is_bind || text_equal(mount->type, "btrfs")) &&
	       !mounts_is_automounted(reading, mount->name) && !is_inside_share(reading, mount);
}
