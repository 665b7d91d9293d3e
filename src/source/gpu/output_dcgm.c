/*
 * GET /metrics/dcgm_exporter. The names, types and units are those of etc/default-counters.csv in
 * NVIDIA's dcgm-exporter, and the labels those of its render_metrics.go, as of May 2026.
 */
#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "render/series.h"
#include "source/gpu/output.h"

#define MIB 0x1p20

static const struct family {
	const char *name, *type, *help;
	struct gpu_number number;
	bool fractions; /* otherwise DCGM rounds down */
} families[] = {
	{"DCGM_FI_DEV_SM_CLOCK", "gauge", "The multiprocessors' clock, in MHz.",
	 GPU_NUMBER(sm_clock, 1)},
	{"DCGM_FI_DEV_MEM_CLOCK", "gauge", "The memory's clock, in MHz.",
	 GPU_NUMBER(memory_clock, 1)},
	{"DCGM_FI_DEV_MEMORY_TEMP", "gauge", "The memory's temperature, in C.",
	 GPU_NUMBER(memory_temperature, 1)},
	{"DCGM_FI_DEV_GPU_TEMP", "gauge", "The core's temperature, in C.",
	 GPU_NUMBER(temperature, 1)},
	{"DCGM_FI_DEV_POWER_USAGE", "gauge", "The power drawn, in W.", GPU_NUMBER(power, 1000),
	 true},
	{"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "counter",
	 "The energy used since the driver was loaded, in mJ.", GPU_NUMBER(energy, 1)},
	{"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "counter", "Packets sent again on the PCIe link.",
	 GPU_NUMBER(pcie_replays, 1)},
	{"DCGM_FI_DEV_GPU_UTIL", "gauge", "How busy the GPU is, in percent.",
	 GPU_NUMBER(utilization, 1)},
	{"DCGM_FI_DEV_MEM_COPY_UTIL", "gauge", "How busy the memory is, in percent.",
	 GPU_NUMBER(memory_utilization, 1)},
	{"DCGM_FI_DEV_ENC_UTIL", "gauge", "How busy the encoder is, in percent.",
	 GPU_NUMBER(encoder_utilization, 1)},
	{"DCGM_FI_DEV_DEC_UTIL", "gauge", "How busy the decoder is, in percent.",
	 GPU_NUMBER(decoder_utilization, 1)},
	{"DCGM_FI_DEV_FB_FREE", "gauge", "Memory that is free, in MiB.",
	 GPU_NUMBER(memory_free, MIB)},
	{"DCGM_FI_DEV_FB_USED", "gauge", "Memory in use, in MiB.", GPU_NUMBER(memory_used, MIB)},
	{"DCGM_FI_DEV_FB_RESERVED", "gauge", "Memory that the driver reserves, in MiB.",
	 GPU_NUMBER(memory_reserved, MIB)},
	/* Despite its name and type it is a rate, for which DCGM divides KiB/s by 1000. */
	{"DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", "counter",
	 "Data sent and received on all NVLinks, in MB/s.", GPU_NUMBER(nvlink_rate, 1000)},
	{"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "counter",
	 "Rows remapped after uncorrected errors.", GPU_NUMBER(rows_uncorrected, 1)},
	{"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "counter",
	 "Rows remapped after corrected errors.", GPU_NUMBER(rows_corrected, 1)},
	{"DCGM_FI_DEV_ROW_REMAP_FAILURE", "gauge", "Whether a row remap has failed.",
	 GPU_NUMBER(remap_failed, 1)},
};

/* As NVML writes an address: with a domain of eight digits, in upper case. */
static void write_bus_id(char *id, size_t size, const char *pci)
{
	int digits = (int)strcspn(pci, ":");

	text_format(id, size, "%.*s%s", digits < 8 ? 8 - digits : 0, "00000000", pci);
	for (; *id; id++)
		*id = (char)toupper((unsigned char)*id);
}

/* dcgm-exporter renamed `Hostname` to `hostname` in 2026, so both are given. */
static void put_series(struct buf *out, const char *name, const struct gpu *gpu,
		       const struct snapshot *snapshot, double value)
{
	char index[16], device[24], bus_id[PCI_SIZE + 8];

	TEXT_FORMAT(index, "%d", (int)gpu->index);
	TEXT_FORMAT(device, "nvidia%s", index);
	write_bus_id(bus_id, sizeof bus_id, gpu->pci);
	metrics_real(out, name,
		     LABELS("gpu", index, "UUID", gpu->uuid, "pci_bus_id", bus_id, "device", device,
			    "modelName", gpu->model, "Hostname", snapshot->hostname, "hostname",
			    snapshot->hostname, "DCGM_FI_DRIVER_VERSION",
			    gpu_reading(snapshot)->driver),
		     value);
}

static void put_family(struct buf *out, const struct family *family,
		       const struct snapshot *snapshot)
{
	const struct gpu_reading *reading = gpu_current_reading(snapshot);
	bool started = false;

	for (size_t i = 0; i < reading->count; i++) {
		const struct gpu *gpu = &reading->gpus[i];
		double value = gpu_number(gpu, family->number);

		if (value < 0 || gpu->index < 0)
			continue;
		if (!started)
			metrics_family(out, family->name, family->type, family->help);
		started = true;
		put_series(out, family->name, gpu, snapshot,
			   family->fractions ? value : (double)(int64_t)value);
	}
}

void gpu_write_dcgm_metrics(struct series *series, const struct node_view *view)
{
	for (size_t i = 0; i < COUNT(families); i++)
		put_family(series->out, &families[i], view->snapshot);
}
