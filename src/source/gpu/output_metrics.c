/* The GPUs' series of GET /metrics. A value that is unknown or unsupported has no series. */
#include "base/array.h"
#include "render/series.h"
#include "source/gpu/output.h"

static const struct family {
	const char *name, *help;
	struct gpu_number number;
} families[] = {
	{"ripstop_gpu_temperature_celsius", "The temperature of its core.",
	 GPU_NUMBER(temperature, 1)},
	{"ripstop_gpu_memory_temperature_celsius", "The temperature of its memory.",
	 GPU_NUMBER(memory_temperature, 1)},
	{"ripstop_gpu_temperature_margin_celsius", "How far it is below its limit.",
	 GPU_NUMBER(temperature_margin, 1)},
	{"ripstop_gpu_power_watts", "The power that it draws.", GPU_NUMBER(power, 1e3)},
	{"ripstop_gpu_power_limit_watts", "The power limit that is enforced.",
	 GPU_NUMBER(power_limit, 1e3)},
	{"ripstop_gpu_utilization_ratio", "The share of time in which a kernel ran.",
	 GPU_NUMBER(utilization, 100)},
	{"ripstop_gpu_sm_clock_hertz", "The clock of its multiprocessors.",
	 GPU_NUMBER(sm_clock, 1e-6)},
	{"ripstop_gpu_ecc_corrected_total", "Corrected ECC errors since its last reset.",
	 GPU_NUMBER(ecc_corrected, 1)},
	{"ripstop_gpu_ecc_uncorrected_total", "Uncorrected ECC errors since its last reset.",
	 GPU_NUMBER(ecc_uncorrected, 1)},
	{"ripstop_gpu_remap_pending", "Whether a row remap waits for a reset.",
	 GPU_NUMBER(remap_pending, 1)},
	{"ripstop_gpu_remap_failed", "Whether a row remap has failed.",
	 GPU_NUMBER(remap_failed, 1)},
	{"ripstop_gpu_pcie_replays_total", "Packets sent again on its PCIe link.",
	 GPU_NUMBER(pcie_replays, 1)},
};

static void put_info(struct series *series, const struct gpu_reading *reading)
{
	const struct gpu *gpus = reading->gpus;

	series_family(series, "ripstop_gpu_info", "A GPU that NVML lists.");
	for (size_t i = 0; i < reading->count; i++)
		series_known(series, NULL,
			     LABELS("pci", gpus[i].pci, "uuid", gpus[i].uuid, "serial",
				    gpus[i].serial, "model", gpus[i].model, "vbios", gpus[i].vbios,
				    "driver", reading->driver),
			     1);
	series_family(series, "ripstop_gpu_answers",
		      "Whether it answered NVML in the last reading.");
	for (size_t i = 0; i < reading->count; i++)
		series_known(series, NULL, LABELS("pci", gpus[i].pci),
			     gpus[i].state == GPU_ANSWERED);
}

static void put_slowdowns(struct series *series, const struct gpu_reading *reading)
{
	const struct gpu *gpus = reading->gpus;

	series_family(series, "ripstop_gpu_slowdown",
		      "Whether its clocks are lowered for that reason.");
	for (size_t i = 0; i < reading->count; i++)
		for (const struct slowdown *slowdown = gpu_slowdowns;
		     gpus[i].clock_reasons >= 0 && slowdown->bit; slowdown++)
			series_known(series, NULL,
				     LABELS("pci", gpus[i].pci, "reason", slowdown->name),
				     (gpus[i].clock_reasons & slowdown->bit) != 0);
}

static void put_nvlinks(struct series *series, const struct gpu_reading *reading)
{
	const struct gpu *gpus = reading->gpus;

	series_family(series, "ripstop_gpu_nvlinks_up", "Its NVLinks that are active or asleep.");
	for (size_t i = 0; i < reading->count; i++)
		series_known(series, NULL, LABELS("pci", gpus[i].pci), gpu_nvlinks_up(&gpus[i]));
	series_family(series, "ripstop_gpu_nvlink_errors_total",
		      "An error counter, over all its NVLinks.");
	for (size_t i = 0; i < reading->count; i++)
		for (enum nvlink_counter counter = 0; counter < NVLINK_COUNTER_COUNT; counter++)
			series_known(series, NULL,
				     LABELS("pci", gpus[i].pci, "counter",
					    nvlink_counter_names[counter]),
				     (double)gpu_nvlink_total(&gpus[i], counter));
}

void gpu_write_metrics(struct series *series, const struct node_view *view)
{
	const struct gpu_reading *reading = gpu_current_reading(view->snapshot);

	put_info(series, reading);
	for (const struct family *family = families; family < families + COUNT(families);
	     family++) {
		series_family(series, family->name, family->help);
		for (size_t i = 0; i < reading->count; i++)
			series_known(series, NULL, LABELS("pci", reading->gpus[i].pci),
				     gpu_number(&reading->gpus[i], family->number));
	}
	put_slowdowns(series, reading);
	put_nvlinks(series, reading);
}
