/*
 * Judges the mounts that the spec names, and no others.
 *
 * A healthy mount can look unresponsive. A busy server misses one probe, so it takes two in a row.
 * A disk that a job keeps busy can hold up the write test for much longer, so it gets
 * DISK_PATIENCE, and `check`, which cannot wait that long, only warns.
 */
#include <string.h>

#include "base/units.h"
#include "judge/evaluation.h"
#include "source/host/codes.h"
#include "source/host/mounts.h"

#define DISK_PATIENCE (2 * MINUTE)

/* One mount of the spec, and what is known of it. */
struct judged_mount {
	struct evaluation *evaluation;
	const struct mount_needed *needed;
	const struct mount *mount; /* NULL if nothing is mounted there */
	const struct mount_probe *probe;
};

static void keep_open(const struct judged_mount *judged, const struct code *code)
{
	evaluation_keep_open(judged->evaluation, code, judged->needed->name);
}

static void raise_missing(const struct judged_mount *judged)
{
	struct finding finding = finding_about(&code_mount_missing, judged->needed->name);

	TEXT_SET(finding.expected, "mounted");
	TEXT_SET(finding.observed, "not mounted");
	TEXT_SET(finding.message, "is not mounted; the spec needs it");
	if (mounts_is_automounted(mounts_reading(judged->evaluation->snapshot), finding.subject))
		TEXT_APPEND(finding.message, ", and the automounter did not mount it when asked");
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

/* The kernel calls an NFS mount nfs4 if that is the version agreed, whatever fstab says. */
static bool has_allowed_type(const struct judged_mount *judged)
{
	const struct strlist *types = &judged->needed->types;
	const char *type = judged->mount->type;

	for (size_t i = 0; i < types->count; i++)
		if (text_glob(types->items[i], type) ||
		    (text_equal(types->items[i], "nfs") && text_equal(type, "nfs4")))
			return true;
	return !types->count;
}

static void raise_wrong_type(const struct judged_mount *judged)
{
	struct finding finding = finding_about(&code_mount_missing, judged->needed->name);
	const struct strlist *types = &judged->needed->types;

	for (size_t i = 0; i < types->count; i++)
		TEXT_APPEND(finding.expected, "%s%s", i ? " or " : "", types->items[i]);
	TEXT_SET(finding.observed, judged->mount->type);
	TEXT_FORMAT(finding.message, "is mounted as %s, from %s; the spec needs %s",
		    finding.observed, judged->mount->source, finding.expected);
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_unanswered(const struct judged_mount *judged)
{
	struct finding finding = finding_about(&code_mount_unresponsive, judged->needed->name);
	const struct mount_probe *probe = judged->probe;
	bool on_disk = mount_is_on_disk(judged->mount), oneshot = judged->evaluation->oneshot;

	if (!oneshot &&
	    (probe->repeats < 2 || (on_disk && probe->last - probe->first < DISK_PATIENCE))) {
		keep_open(judged, finding.code);
		return;
	}
	TEXT_SET(finding.expected, "an answer");
	TEXT_SET(finding.observed, probe->why);
	TEXT_SET(finding.message, "does not answer");
	if (judged->mount && !mount_is_trigger(judged->mount))
		TEXT_APPEND(finding.message, " (%s, from %s)", judged->mount->type,
			    judged->mount->source);
	TEXT_APPEND(finding.message, ": %s", probe->why);
	if (on_disk) {
		TEXT_SET(
			finding.action,
			"See whether a job keeps the disk busy; if not, read the kernel log and reboot.");
		finding.repair = REPAIR_REBOOT;
	}
	evaluation_raise(judged->evaluation, &finding,
			 on_disk && oneshot ? SEVERITY_WARNING : SEVERITY_CRITICAL);
}

/* One failed probe is no news to an agent: the mount may have changed while it ran. */
static void judge_unknown(const struct judged_mount *judged, const char *why, const char *action)
{
	struct finding finding = finding_about(&code_unreadable, judged->needed->name);

	keep_open(judged, &code_mount_unresponsive);
	if (!judged->evaluation->oneshot && judged->probe->repeats < 2) {
		keep_open(judged, finding.code);
		return;
	}
	TEXT_SET(finding.expected, "readable");
	TEXT_SET(finding.observed, why);
	TEXT_FORMAT(finding.message, "could not be probed: %s", why);
	TEXT_SET(finding.action, action);
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_writable(const struct judged_mount *judged)
{
	struct finding finding = finding_about(&code_mount_read_only, judged->needed->name);

	TEXT_SET(finding.expected, "writable");
	if (judged->mount->read_only) {
		TEXT_SET(finding.observed, "read-only");
		TEXT_SET(finding.message, "is mounted read-only; the spec needs it writable");
	} else if (!judged->probe->writable) {
		TEXT_SET(finding.observed, strerror(judged->probe->write_error));
		TEXT_FORMAT(finding.message,
			    "is mounted rw, but a write fails: %s; the spec needs it writable",
			    finding.observed);
	} else {
		if (judged->probe->result != PROBE_ANSWERED || judged->probe->write_put_off)
			keep_open(judged, finding.code);
		return;
	}
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

/* In the powers of 1024 that the spec uses. */
static struct unit_text format_bytes(int64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	double value = (double)bytes;
	struct unit_text text;
	size_t unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	TEXT_FORMAT(text.text, "%.4g %s", value, units[unit]);
	return text;
}

static struct unit_text format_inodes(int64_t count)
{
	struct unit_text text;

	TEXT_FORMAT(text.text, "%lld inodes", (long long)count);
	return text;
}

/* Adds to `expected` and `observed` if too little is free. */
static void note_shortage(struct finding *finding, const struct mount_usage *usage,
			  const struct mount_reserve *reserve, struct unit_text (*format)(int64_t))
{
	const char *joint = finding->observed[0] ? " and " : "";
	double percent = 100.0 * (double)usage->free / (double)usage->total;

	if (usage->total == UNKNOWN ||
	    (percent >= reserve->percent && usage->free >= reserve->amount))
		return;
	TEXT_APPEND(finding->observed, "%s%s (%.3g%%)", joint, format(usage->free).text, percent);
	if (reserve->amount)
		TEXT_APPEND(finding->expected, "%s%s", joint, format(reserve->amount).text);
	else
		TEXT_APPEND(finding->expected, "%s%g%%", joint, reserve->percent);
}

/* A job can fill a disk, so only the spec's `severity` makes this critical. */
static void judge_usage(const struct judged_mount *judged)
{
	struct finding finding = finding_about(&code_disk_full, judged->needed->name);

	note_shortage(&finding, &judged->probe->space, &judged->needed->space, format_bytes);
	note_shortage(&finding, &judged->probe->inodes, &judged->needed->inodes, format_inodes);
	if (finding.observed[0]) {
		TEXT_FORMAT(finding.message, "has %s free; the spec needs %s", finding.observed,
			    finding.expected);
		evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
	} else if (judged->probe->result != PROBE_ANSWERED) {
		keep_open(judged, finding.code);
	}
}

static bool is_set(const struct mount_reserve *reserve)
{
	return reserve->percent > 0 || reserve->amount > 0;
}

/* A file system such as btrfs has no limit of inodes, and so never lacks any. */
static void judge_mounted(const struct judged_mount *judged)
{
	const struct mount_needed *needed = judged->needed;
	bool asks_usage = is_set(&needed->space) || is_set(&needed->inodes);

	if (!has_allowed_type(judged))
		raise_wrong_type(judged);
	if (needed->writable)
		judge_writable(judged);
	if (asks_usage)
		judge_usage(judged);
	if (asks_usage && judged->probe->result == PROBE_NONE)
		judge_unknown(judged, "the capture holds no answer from it",
			      "Capture the node again, with this spec.");
	else if (is_set(&needed->space) && judged->probe->result == PROBE_ANSWERED &&
		 judged->probe->space.total == UNKNOWN)
		judge_unknown(judged, "it does not tell its size",
			      "Take its `free` out of the spec.");
}

static void judge_mount(const struct judged_mount *judged)
{
	enum probe_result result = judged->probe->result;

	if (result == PROBE_UNANSWERED)
		judge_unanswered(judged);
	else if (result == PROBE_UNKNOWN)
		judge_unknown(judged, judged->probe->why,
			      "Run as root, or take the mount out of the spec.");
	if (judged->mount && !mount_is_trigger(judged->mount))
		judge_mounted(judged);
	else if (result == PROBE_NONE)
		raise_missing(judged);
	else /* the automounter may still be at work */
		keep_open(judged, &code_mount_missing);
}

static void judge_mounts(struct evaluation *evaluation)
{
	const struct mounts_spec *spec = spec_section(evaluation->spec, SOURCE_MOUNTS);
	const struct mounts_reading *reading = mounts_reading(evaluation->snapshot);

	for (size_t i = 0; i < spec->count; i++) {
		const struct mount_needed *needed = &spec->mounts[i];
		struct judged_mount judged = {evaluation, needed,
					      mounts_find(reading, needed->name),
					      mounts_find_probe(reading, needed->name)};

		if (judged.probe)
			judge_mount(&judged);
	}
}

static bool spec_asks(const struct spec *spec)
{
	const struct mounts_spec *section = spec_section(spec, SOURCE_MOUNTS);

	return section->count > 0;
}

const struct source_rules mounts_rules = {
	.judge = judge_mounts,
	.spec_asks = spec_asks,
};
