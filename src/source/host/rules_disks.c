/*
 * Judges disks by what depends on them. An error is critical under "/" or a mount of the spec,
 * a warning on any other fixed disk, and nothing on what is built on no fixed disk. A mount
 * does not depend on one path of a multipath device, or on a member that its md array can spare.
 *
 * A line can name a device before a reading lists it, so its latch waits as SEVERITY_INFO until
 * it can be rated. A dead drive vanishes from the reading, and its latch then keeps its rating.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "source/host/mounts.h"
#include "source/host/rules.h"

enum { MOST_LAYERS = 8, MOST_STEPS = 4096, NVME_TEMPERATURE = 1 << 1 };

/* A search down from one device: for the disk `name`, or without that for any fixed disk. */
struct search {
	const struct host_reading *reading;
	const char *name;
	int steps;
};

/* NOLINTNEXTLINE(misc-no-recursion): MOST_LAYERS limits it */
static const struct disk *search_down(struct search *search, const struct disk *disk, int layer)
{
	const struct disk *found = NULL;

	if (!disk || layer == MOST_LAYERS || ++search->steps > MOST_STEPS)
		return NULL;
	if (search->name ? text_equal(disk->name, search->name) : disk->is_fixed)
		return disk;
	if (search->name && disk->is_multipath)
		return NULL;
	for (size_t i = 0; !found && i < disk->below.count; i++)
		if (!search->name || !strlist_has(&disk->redundant, disk->below.items[i]))
			found = search_down(search,
					    host_disk(search->reading, disk->below.items[i]),
					    layer + 1);
	return found;
}

/* Btrfs has device numbers of its own, so a mount's source counts too. */
static const struct disk *disk_of(const struct host_reading *reading, const struct mount *mount)
{
	char number[24], node[NAME_SIZE + 8], mapped[160];

	TEXT_FORMAT(number, "%u:%u", mount->major, mount->minor);
	for (size_t i = 0; i < reading->disk_count; i++) {
		const struct disk *disk = &reading->disks[i];

		TEXT_FORMAT(node, "/dev/%s", disk->name);
		TEXT_FORMAT(mapped, "/dev/mapper/%s", disk->mapper_name);
		if (mount->major
			    ? text_equal(disk->number, number)
			    : text_equal(mount->source, node) || text_equal(mount->source, mapped))
			return disk;
	}
	return NULL;
}

static bool is_under(const struct snapshot *snapshot, const char *name, const char *mount_name)
{
	const struct mount *mount = mounts_find(mounts_reading(snapshot), mount_name);
	struct search search = {host_reading(snapshot), name};

	return mount && (search_down(&search, disk_of(search.reading, mount), 0) ||
			 (text_starts(mount->source, "/dev/") &&
			  text_equal(mount->source + sizeof "/dev", name)));
}

/* The mount that the node needs and that lies on this device, or NULL. */
static const char *mount_above(const struct evaluation *evaluation, const char *name)
{
	const struct mounts_spec *spec = spec_section(evaluation->spec, SOURCE_MOUNTS);

	for (size_t i = 0; i < spec->count; i++)
		if (is_under(evaluation->snapshot, name, spec->mounts[i].name))
			return spec->mounts[i].name;
	return is_under(evaluation->snapshot, name, "/") ? "/" : NULL;
}

static enum severity severity_of(const struct evaluation *evaluation, const char *name)
{
	struct search search = {host_reading(evaluation->snapshot)};

	if (mount_above(evaluation, name))
		return SEVERITY_CRITICAL;
	return search_down(&search, host_disk(search.reading, name), 0) ? SEVERITY_WARNING
									: SEVERITY_INFO;
}

static bool knows_mounts(const struct evaluation *evaluation)
{
	return !evaluation->spec_unknown &&
	       evaluation->snapshot->readings[SOURCE_MOUNTS].state == READING_CURRENT;
}

void host_describe_disk(const struct evaluation *evaluation, struct finding *finding)
{
	const struct host_reading *reading = host_reading(evaluation->snapshot);
	const struct disk *disk = host_disk(reading, finding->subject);
	const char *mount = mount_above(evaluation, finding->subject);

	for (int i = 0; i < MOST_LAYERS && disk && disk->below.count == 1; i++)
		disk = host_disk(reading, disk->below.items[0]);
	if (disk)
		TEXT_SET(finding->serial, disk->serial);
	if (mount)
		TEXT_APPEND(finding->message, "; it holds %s", mount);
}

/* A disk that is unmounted for fsck is still the one that the node needs. */
static bool lacks_a_mount(const struct evaluation *evaluation)
{
	const struct mounts_spec *spec = spec_section(evaluation->spec, SOURCE_MOUNTS);

	for (size_t i = 0; i < spec->count; i++) {
		const struct mount *mount =
			mounts_find(mounts_reading(evaluation->snapshot), spec->mounts[i].name);

		if (!mount || mount_is_trigger(mount))
			return true;
	}
	return false;
}

static void rate_latch(struct evaluation *evaluation, const struct host_reading *reading,
		       struct latch *latch)
{
	enum severity severity = severity_of(evaluation, latch->subject);
	bool is_listed = host_disk(reading, latch->subject);

	if (latch->flags & HOST_MINOR)
		severity = MIN(severity, SEVERITY_WARNING);
	if (!is_listed || !knows_mounts(evaluation) || lacks_a_mount(evaluation))
		severity = MAX(severity, latch->severity);
	evaluation->memory->changed |= severity != latch->severity;
	latch->severity = severity;
	/* Its name may go to another device later, so an error that is nothing is not kept. */
	if (severity == SEVERITY_INFO && knows_mounts(evaluation) &&
	    evaluation_time(evaluation, reading->read_at) > latch->at)
		latch_end(latch);
}

/* The count is kept on the disk for life, so only its growth is an error. */
static void count_fs_errors(struct evaluation *evaluation, const struct disk *disk)
{
	struct latch fault = {.code = &code_disk_errors, .at = evaluation->memory->clock};
	struct host_state *state = host_state(evaluation->memory);
	struct fs_history *history = NULL;
	char evidence[96];

	for (size_t i = 0; i < state->fs_count; i++)
		if (text_equal(state->file_systems[i].disk, disk->name))
			history = &state->file_systems[i];
	if (history && history->errors == disk->fs_errors)
		return;
	if (history && disk->fs_errors > history->errors) {
		TEXT_FORMAT(evidence, "ext4's count rose from %" PRId64 " to %" PRId64,
			    history->errors, disk->fs_errors);
		host_latch(evaluation, fault, disk->name, "has file system errors", evidence);
	}
	if (!history && !(history = ARRAY_PUSH(state->file_systems, state->fs_count))) {
		evaluation->failed = true;
		return;
	}
	TEXT_SET(history->disk, disk->name);
	history->errors = disk->fs_errors;
	evaluation->memory->changed = true;
}

static void forget_unmounted(struct judge_memory *memory, const struct host_reading *reading)
{
	struct host_state *state = host_state(memory);

	for (size_t i = state->fs_count; reading->disks_listed && i--;) {
		const struct disk *disk = host_disk(reading, state->file_systems[i].disk);

		if (!disk || disk->fs_errors == UNKNOWN) {
			ARRAY_REMOVE(state->file_systems, state->fs_count, i);
			memory->changed = true;
		}
	}
}

/* The bits of the critical warning, from the NVMe base specification. */
static void describe_warning(struct finding *finding, int warning)
{
	static const char *const bits[] = {
		"few spare blocks are left",	"its temperature is out of range",
		"its reliability is degraded",	"it has become read-only",
		"its memory backup has failed", "its persistent memory is unreliable",
	};

	TEXT_FORMAT(finding->observed, "critical warning 0x%02x", (unsigned)warning);
	TEXT_FORMAT(finding->message, "reports %s", finding->observed);
	for (size_t i = 0; i < COUNT(bits); i++)
		if (warning >> i & 1)
			TEXT_APPEND(finding->message, ", %s", bits[i]);
}

/* A job's load can heat a drive, so the temperature alone is only a warning. */
static void raise_controller(struct evaluation *evaluation, const struct disk *disk, bool is_dead)
{
	struct finding finding = finding_about(&code_disk_errors, disk->name);
	bool is_only_hot = !is_dead && disk->critical_warning == NVME_TEMPERATURE;

	finding.severity = is_only_hot ? SEVERITY_WARNING : severity_of(evaluation, disk->name);
	finding.broken = finding.severity == SEVERITY_CRITICAL;
	TEXT_SET(finding.expected, "live, without a critical warning");
	if (is_dead) {
		TEXT_SET(finding.observed, disk->state);
		TEXT_SET(finding.message, "is dead: its driver has given up on it");
	} else {
		describe_warning(&finding, disk->critical_warning);
	}
	if (is_only_hot)
		TEXT_SET(finding.action, "Check the drive's cooling.");
	host_describe_disk(evaluation, &finding);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_controller(struct evaluation *evaluation, const struct disk *disk)
{
	bool is_dead = text_equal(disk->state, "dead");
	bool is_faulty = is_dead || disk->critical_warning > 0;

	if (is_faulty)
		raise_controller(evaluation, disk, is_dead);
	if (is_faulty ? !knows_mounts(evaluation) : disk->critical_warning == UNKNOWN)
		evaluation_keep_open(evaluation, &code_disk_errors, disk->name);
}

/* The errors of the member that failed end after an hour, while the array stays without it. */
static void judge_degraded(struct evaluation *evaluation, const struct disk *disk)
{
	struct finding finding = finding_about(&code_disk_errors, disk->name);

	if (severity_of(evaluation, disk->name) == SEVERITY_INFO)
		return;
	finding.severity = SEVERITY_WARNING;
	TEXT_SET(finding.expected, "all its members");
	TEXT_SET(finding.observed, "degraded");
	TEXT_SET(finding.message, "is degraded: it lacks a member, and is not rebuilding");
	TEXT_SET(finding.action, "Find the member in /proc/mdstat, and replace it.");
	host_describe_disk(evaluation, &finding);
	finding.serial[0] = '\0'; /* it would be that of the member that still works */
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

void host_judge_disks(struct evaluation *evaluation, const struct host_reading *reading)
{
	forget_unmounted(evaluation->memory, reading);
	for (size_t i = 0; i < reading->disk_count; i++) {
		if (reading->disks[i].fs_errors != UNKNOWN)
			count_fs_errors(evaluation, &reading->disks[i]);
		if (reading->disks[i].state[0])
			judge_controller(evaluation, &reading->disks[i]);
		if (reading->disks[i].is_degraded)
			judge_degraded(evaluation, &reading->disks[i]);
	}
	FOR_EACH_LATCH (&evaluation->memory->latches, SOURCE_HOST, latch)
		if (latch->code == &code_disk_errors)
			rate_latch(evaluation, reading, latch);
}
