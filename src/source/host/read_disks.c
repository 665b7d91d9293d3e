/* Lists the block devices and NVMe controllers, with what each is built on. No disk is touched. */
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "source/host/read.h"

enum { MOST_DISKS = 4096 };

/* `*disk` is NULL if there are too many already. Other disks may move. */
static int add_disk(struct host_reading *reading, struct folder *folder, struct disk **disk)
{
	*disk = NULL;
	if (reading->disk_count == MOST_DISKS)
		return 0;
	if (!(*disk = ARRAY_PUSH(reading->disks, reading->disk_count)))
		return -1;
	**disk = (struct disk){.fs_errors = UNKNOWN, .critical_warning = UNKNOWN};
	TEXT_SET((*disk)->name, folder->name);
	text_clean((*disk)->name);
	return 0;
}

static int read_partition(struct host_reading *reading, struct folder *whole, const char *name)
{
	struct folder folder;
	struct disk *disk;
	int rc;

	folder_enter(&folder, whole, name);
	rc = add_disk(reading, &folder, &disk);
	if (disk) {
		FOLDER_TEXT(&folder, "dev", disk->number);
		rc = strlist_add(&disk->below, whole->name);
	}
	folder_close(&folder);
	return rc;
}

/* A BMC's virtual media are on USB, and do not all say that they are removable. */
static bool is_fixed(struct folder *folder)
{
	char real[PATH_SIZE];

	return folder_has(folder, "device") && folder_number(folder, "removable", NULL, 1) != 1 &&
	       reader_resolve(folder->reader, folder->path, real) == 0 && !strstr(real, "/usb");
}

static void read_stacking(struct disk *disk, struct folder *folder)
{
	struct folder slaves, mapper;
	char uuid[160];

	folder_enter(&slaves, folder, "slaves");
	folder_list(&slaves, &disk->below);
	for (size_t i = 0; i < disk->below.count; i++)
		folder_has(&slaves, disk->below.items[i]); /* which puts it in a capture */
	folder_close(&slaves);
	folder_enter(&mapper, folder, "dm");
	FOLDER_TEXT(&mapper, "name", disk->mapper_name);
	disk->is_multipath = FOLDER_TEXT(&mapper, "uuid", uuid) && text_starts(uuid, "mpath-");
	folder_close(&mapper);
}

/*
 * How many more members an md array is sure to survive losing; negative if it has failed or has no
 * redundancy. Linux never takes a mirror's last copy of the data out of the array.
 */
static int64_t members_to_spare(struct folder *md, int64_t missing)
{
	char level[16];

	if (missing == UNKNOWN || !FOLDER_TEXT(md, "level", level))
		return -1;
	if (text_equal(level, "raid1"))
		return MAX(folder_number(md, "raid_disks", NULL, MOST_DISKS) - 1 - missing, 0);
	if (text_equal(level, "raid10"))
		return MAX(1 - missing, 0);
	if (text_equal(level, "raid4") || text_equal(level, "raid5"))
		return 1 - missing;
	return text_equal(level, "raid6") ? 2 - missing : -1;
}

/* A member that has failed, is a spare or is being rebuilt holds no data that the array needs. */
static bool holds_data(struct folder *md, const char *name)
{
	char entry[NAME_SIZE + 8], state[128];
	struct folder member;
	bool holds;

	TEXT_FORMAT(entry, "dev-%s", name);
	folder_enter(&member, md, entry);
	holds = !FOLDER_TEXT(&member, "state", state) ||
		(strstr(state, "in_sync") && !strstr(state, "faulty"));
	folder_close(&member);
	return holds;
}

static int read_array(struct disk *disk, struct folder *folder)
{
	int64_t missing, to_spare;
	char action[16];
	struct folder md;
	int rc = 0;

	folder_enter(&md, folder, "md");
	missing = folder_number(&md, "degraded", NULL, MOST_DISKS);
	to_spare = members_to_spare(&md, missing);
	for (size_t i = 0; to_spare >= 0 && i < disk->below.count; i++)
		if (to_spare > 0 || !holds_data(&md, disk->below.items[i]))
			rc |= strlist_add(&disk->redundant, disk->below.items[i]);
	disk->is_degraded = missing > 0 && !(FOLDER_TEXT(&md, "sync_action", action) &&
					     text_equal(action, "recover"));
	folder_close(&md);
	return rc;
}

static int read_disk(struct host_reading *reading, struct folder *folder)
{
	struct strlist names = {0};
	struct disk *disk;
	int rc = add_disk(reading, folder, &disk);

	if (!disk)
		return rc;
	FOLDER_TEXT(folder, "dev", disk->number);
	if (!(disk->is_fixed = is_fixed(folder)))
		read_stacking(disk, folder);
	if (text_starts(disk->name, "md"))
		rc = read_array(disk, folder);
	folder_list(folder, &names);
	for (size_t i = 0; i < names.count; i++)
		if (text_starts(names.items[i], folder->name))
			rc |= read_partition(reading, folder, names.items[i]);
	strlist_free(&names);
	return rc;
}

/* A controller over a fabric comes and goes with the network, and is no part of this node. */
static int read_controller(struct host_reading *reading, struct folder *folder)
{
	struct strlist names = {0};
	char transport[16];
	struct disk *disk;
	int rc;

	if (!FOLDER_TEXT(folder, "transport", transport) || !text_equal(transport, "pcie"))
		return 0;
	rc = add_disk(reading, folder, &disk);
	if (!disk)
		return rc;
	disk->is_fixed = true;
	FOLDER_TEXT(folder, "state", disk->state);
	FOLDER_TEXT(folder, "model", disk->model);
	FOLDER_TEXT(folder, "serial", disk->serial);
	FOLDER_TEXT(folder, "firmware_rev", disk->firmware);
	folder_list(folder, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (!text_starts(names.items[i], "nvme") || !folder_has(folder, names.items[i]))
			continue;
		disk_name_from_path(names.items[i]);
		if ((disk = host_disk(reading, names.items[i])))
			rc |= strlist_add(&disk->below, folder->name);
	}
	strlist_free(&names);
	return rc;
}

static int read_ext4(struct host_reading *reading, struct folder *folder)
{
	struct disk *disk = host_disk(reading, folder->name);

	if (disk)
		disk->fs_errors = folder_number(folder, "errors_count", NULL, UINT32_MAX);
	return 0;
}

static int read_each(struct host_reading *reading, struct reader *reader, const char *path,
		     int (*read_one)(struct host_reading *, struct folder *))
{
	struct strlist names = {0};
	struct folder all, folder;
	int rc = 0;

	folder_init(&all, reader, path);
	folder_list(&all, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (disk_is_image(names.items[i]))
			continue;
		folder_enter(&folder, &all, names.items[i]);
		rc |= read_one(reading, &folder);
		folder_close(&folder);
	}
	strlist_free(&names);
	folder_close(&all);
	return rc;
}

int host_read_disks(struct host_reading *reading, struct reader *reader)
{
	if (read_each(reading, reader, "sys/block", read_disk) < 0)
		return -1;
	reading->disks_listed = reading->disk_count > 0;
	if (read_each(reading, reader, "sys/class/nvme", read_controller) < 0)
		return -1;
	return read_each(reading, reader, "sys/fs/ext4", read_ext4);
}
