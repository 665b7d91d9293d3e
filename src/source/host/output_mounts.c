/* How mounts are shown, and which of them `spec learn` writes. */
#include "base/text.h"
#include "render/json_writer.h"
#include "render/series.h"
#include "source/host/mounts.h"
#include "source/source.h"
#include "spec/learn.h"
#include "spec/values.h"

/* For a mount that the spec does not name. */
static const struct mount_probe not_probed = {
	.space = {UNKNOWN, UNKNOWN},
	.inodes = {UNKNOWN, UNKNOWN},
	.writable = UNKNOWN,
};

/* NULL also if only an automounter's trigger is there. */
static const struct mount *mounted_at(const struct mounts_reading *reading, const char *name)
{
	const struct mount *mount = mounts_find(reading, name);

	return mount_is_trigger(mount) ? NULL : mount;
}

static int responds(const struct mount_probe *probe)
{
	return probe->result == PROBE_ANSWERED	   ? 1
	       : probe->result == PROBE_UNANSWERED ? 0
						   : UNKNOWN;
}

static int is_writable(const struct mount *mount, const struct mount_probe *probe)
{
	return mount && mount->read_only ? 0 : probe->writable;
}

static void write_mount(struct buf *out, const char *name, const struct mount *mount,
			const struct mount_probe *probe)
{
	json_open(out, NULL, '{');
	json_put_text(out, "path", name);
	json_put_text(out, "type", mount ? mount->type : "");
	json_put_text(out, "source", mount ? mount->source : "");
	json_put_bool(out, "responds", responds(probe));
	json_put_bool(out, "writable", is_writable(mount, probe));
	json_put_count(out, "bytes", probe->space.total);
	json_put_count(out, "free_bytes", probe->space.free);
	json_put_count(out, "inodes", probe->inodes.total);
	json_put_count(out, "free_inodes", probe->inodes.free);
	buf_putc(out, '}');
}

static void write_json(struct buf *out, const struct node_view *view)
{
	const struct mounts_reading *reading = mounts_reading(view->snapshot);

	json_open(out, "mounts", '[');
	for (size_t i = 0; i < reading->probe_count; i++) {
		const struct mount_probe *probe = &reading->probes[i];

		write_mount(out, probe->name, mounted_at(reading, probe->name), probe);
	}
	for (size_t i = 0; i < reading->count; i++) {
		const struct mount *mount = &reading->mounts[i];

		if (mounts_is_permanent(reading, mount) && !mounts_find_probe(reading, mount->name))
			write_mount(out, mount->name, mount, &not_probed);
	}
	buf_putc(out, ']');
}

enum gauge { MOUNTED, RESPONDS, WRITABLE, BYTES, FREE_BYTES, INODES, FREE_INODES, GAUGE_COUNT };

static const struct {
	const char *name, *help;
} gauges[GAUGE_COUNT] = {
	[MOUNTED] = {"ripstop_mount_present", "Whether a mount of the spec is mounted."},
	[RESPONDS] = {"ripstop_mount_responds", "Whether it answered its last probe."},
	[WRITABLE] = {"ripstop_mount_writable", "Whether it can be written."},
	[BYTES] = {"ripstop_mount_size_bytes", "Its size, without what is reserved for root."},
	[FREE_BYTES] = {"ripstop_mount_free_bytes", "The space that users can still fill."},
	[INODES] = {"ripstop_mount_inodes", "How many inodes it can hold."},
	[FREE_INODES] = {"ripstop_mount_free_inodes", "How many of those are free."},
};

static int64_t gauge_value(enum gauge gauge, const struct mount *mount,
			   const struct mount_probe *probe)
{
	const int64_t values[GAUGE_COUNT] = {
		[MOUNTED] = mount != NULL,
		[RESPONDS] = responds(probe),
		[WRITABLE] = is_writable(mount, probe),
		[BYTES] = probe->space.total,
		[FREE_BYTES] = probe->space.free,
		[INODES] = probe->inodes.total,
		[FREE_INODES] = probe->inodes.free,
	};

	return values[gauge];
}

static void write_metrics(struct series *series, const struct node_view *view)
{
	const struct mounts_reading *reading = mounts_reading(view->snapshot);

	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		series_family(series, gauges[gauge].name, gauges[gauge].help);
		for (size_t i = 0; i < reading->probe_count; i++) {
			const struct mount_probe *probe = &reading->probes[i];

			series_known(series, NULL, LABELS("mountpoint", probe->name),
				     (double)gauge_value(gauge, mounted_at(reading, probe->name),
							 probe));
		}
	}
}

static void summarise(struct buf *line, const struct node_view *view)
{
	size_t count = mounts_reading(view->snapshot)->probe_count;

	if (count)
		buf_printf(line, ", %zu mount%s", count, count == 1 ? "" : "s");
}

/* A learnt spec is ASCII, so other bytes are written in octal too, as is the '*' of a pattern. */
static void learn_mount(struct learner *learner, const struct mount *mount)
{
	struct buf ascii = {0}, key = {0};

	for (const unsigned char *c = (const unsigned char *)mount->name; *c; c++)
		buf_printf(&ascii, *c > '~' || *c == '*' ? "\\%03o" : "%c", *c);
	spec_write_text(buf_text(&ascii), &key);
	learn_write(learner, "host", "  %s: {type: %s%s}", buf_text(&key), mount->type,
		    mount->read_only ? "" : ", writable: true");
	learner->failed |= ascii.failed || key.failed;
	buf_free(&ascii);
	buf_free(&key);
}

/* How much must be free is a site's choice, and cannot be learnt. */
static void learn(struct learner *learner)
{
	const struct mounts_reading *reading = mounts_reading(learner->snapshot);
	size_t count = 0;

	for (size_t i = 0; i < reading->count; i++) {
		if (!mounts_is_permanent(reading, &reading->mounts[i]) || ++count > MOST_MOUNTS)
			continue;
		if (count == 1)
			learn_write(
				learner, "host",
				"mounts:  # add automounted ones, and limits such as free: 5%%");
		learn_mount(learner, &reading->mounts[i]);
	}
	if (count > MOST_MOUNTS || reading->partial)
		learn_warn(
			learner,
			"this host has too many mounts to learn them all; add any that jobs need");
}

const struct source_output mounts_output = {
	.json = write_json,
	.summary = summarise,
	.metrics = write_metrics,
	.learn = learn,
};
