/* How the host is shown, and what `spec learn` writes about it. */
#include <inttypes.h>

#include "base/text.h"
#include "render/json_writer.h"
#include "render/series.h"
#include "source/host/host.h"
#include "source/source.h"
#include "spec/learn.h"

/* Each count is UNKNOWN without EDAC. */
static struct dimm all_dimms(const struct host_reading *reading)
{
	struct dimm sum = {0};

	if (!reading->has_edac)
		return (struct dimm){"", UNKNOWN, UNKNOWN};
	for (size_t i = 0; i < reading->dimm_count; i++) {
		sum.corrected += reading->dimms[i].corrected;
		sum.uncorrected += reading->dimms[i].uncorrected;
	}
	return sum;
}

static void write_dimms(struct buf *out, const struct host_reading *reading)
{
	json_put_count(out, CORRECTED_ERRORS, all_dimms(reading).corrected);
	json_put_count(out, "memory_uncorrected_errors", all_dimms(reading).uncorrected);
	json_open(out, "dimms", '[');
	for (size_t i = 0; i < reading->dimm_count; i++) {
		json_open(out, NULL, '{');
		json_put_text(out, "label", reading->dimms[i].label);
		json_put_count(out, "corrected", reading->dimms[i].corrected);
		json_put_count(out, "uncorrected", reading->dimms[i].uncorrected);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}

static void write_controller(struct buf *out, const struct host_reading *reading,
			     const struct disk *disk)
{
	json_open(out, NULL, '{');
	json_put_text(out, "name", disk->name);
	json_put_text(out, "state", disk->state);
	json_put_text(out, "model", disk->model);
	json_put_text(out, "serial", disk->serial);
	json_put_text(out, "firmware", disk->firmware);
	json_put_count(out, "critical_warning", disk->critical_warning);
	json_open(out, "namespaces", '[');
	for (size_t i = 0; i < reading->disk_count; i++)
		for (size_t k = 0; k < reading->disks[i].below.count; k++)
			if (text_equal(reading->disks[i].below.items[k], disk->name))
				json_put_text(out, NULL, reading->disks[i].name);
	buf_puts(out, "]}");
}

static void write_json(struct buf *out, const struct node_view *view)
{
	const struct host_reading *reading = host_reading(view->snapshot);

	json_open(out, "host", '{');
	json_put_text(out, "vendor", reading->vendor);
	json_put_text(out, "serial", reading->serial);
	json_put_text(out, "bios", reading->bios);
	json_put_count(out, "memory_bytes", reading->memory);
	json_put_count(out, "memory_retired_bytes", reading->retired_memory);
	json_put_count(out, "cpus", reading->cpus);
	json_put_bool(out, "clock_synchronised", reading->clock_synchronised);
	write_dimms(out, reading);
	json_open(out, "nvme", '[');
	for (size_t i = 0; i < reading->disk_count; i++)
		if (reading->disks[i].state[0])
			write_controller(out, reading, &reading->disks[i]);
	buf_puts(out, "]}");
}

static void put_series(struct series *series, const char *name, const char *help, int64_t value)
{
	series_family(series, name, help);
	if (value == UNKNOWN)
		return;
	series_start(series, NULL, NULL);
	series_u64(series, (uint64_t)value);
}

static void write_part_metrics(struct series *series, const struct host_reading *reading)
{
	const struct dimm *dimms = reading->dimms;
	const struct disk *disks = reading->disks;

	series_family(series, "ripstop_dimm_errors_total", "Errors of each DIMM that has had any.");
	for (size_t i = 0; i < reading->dimm_count; i++) {
		series_known(series, NULL, LABELS("dimm", dimms[i].label, "kind", "corrected"),
			     (double)dimms[i].corrected);
		series_known(series, NULL, LABELS("dimm", dimms[i].label, "kind", "uncorrected"),
			     (double)dimms[i].uncorrected);
	}
	series_family(series, "ripstop_filesystem_errors_total", "Errors of ext4, over its life.");
	for (size_t i = 0; i < reading->disk_count; i++)
		series_known(series, NULL, LABELS("disk", disks[i].name),
			     (double)disks[i].fs_errors);
	series_family(series, "ripstop_nvme_critical_warning", "The bits of NVMe's own warning.");
	for (size_t i = 0; i < reading->disk_count; i++)
		series_known(series, NULL, LABELS("disk", disks[i].name, "serial", disks[i].serial),
			     disks[i].critical_warning);
}

static void write_metrics(struct series *series, const struct node_view *view)
{
	const struct host_reading *reading = host_reading(view->snapshot);

	put_series(series, "ripstop_host_memory_bytes", "The host's memory.", reading->memory);
	put_series(series, "ripstop_host_memory_retired_bytes",
		   "Memory that the kernel has stopped using after errors.",
		   reading->retired_memory);
	put_series(series, "ripstop_host_cpus", "CPUs that are online.", reading->cpus);
	put_series(series, "ripstop_host_clock_synchronised", "Whether the clock is synchronised.",
		   reading->clock_synchronised);
	write_part_metrics(series, reading);
}

/*
 * The size is rounded down by less than 1%, since it varies a little from boot to boot. A GPU's
 * memory is left out, because it comes and goes with the driver.
 */
static void learn_host(struct learner *learner)
{
	const struct host_reading *reading = host_reading(learner->snapshot);
	int64_t mib = reading->memory == UNKNOWN
			      ? 0
			      : (reading->memory - reading->device_memory) / (1 << 20);

	if (mib >= 100 << 10)
		learn_write(learner, "host", "memory: %" PRId64 "G", mib >> 10);
	else if (mib >= 800)
		learn_write(learner, "host", "memory: %" PRId64 "M", mib / 8 * 8);
	if (reading->cpus > 0)
		learn_write(learner, "host", "cpus: %d", reading->cpus);
}

const struct source_output host_output = {
	.json = write_json,
	.metrics = write_metrics,
	.learn = learn_host,
};
