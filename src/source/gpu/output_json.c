/* The member "gpus" of the node's JSON. A value that is unknown or unsupported is null. */
#include <sys/param.h>

#include "base/array.h"
#include "render/json_writer.h"
#include "source/gpu/output.h"

struct member {
	const char *name;
	struct gpu_number number;
};

#define AS_IS(name)                        \
	{                                  \
#name, GPU_NUMBER(name, 1) \
	}

static const struct member numbers[] = {
	AS_IS(index),
	AS_IS(module),
	AS_IS(temperature),
	AS_IS(memory_temperature),
	AS_IS(temperature_margin),
	{"power_watts", GPU_NUMBER(power, 1000)},
	{"power_limit_watts", GPU_NUMBER(power_limit, 1000)},
	AS_IS(utilization),
	{"sm_clock_mhz", GPU_NUMBER(sm_clock, 1)},
	{"memory_used_bytes", GPU_NUMBER(memory_used, 1)},
	{"memory_total_bytes", GPU_NUMBER(memory_total, 1)},
	AS_IS(ecc_corrected),
	AS_IS(ecc_uncorrected),
	AS_IS(ecc_corrected_lifetime),
	AS_IS(ecc_uncorrected_lifetime),
	AS_IS(rows_corrected),
	AS_IS(rows_uncorrected),
	AS_IS(pcie_generation),
	AS_IS(pcie_max_generation),
	AS_IS(pcie_replays),
	AS_IS(nvlink_count),
	AS_IS(fabric_clique),
};

static const struct member booleans[] = {
	AS_IS(persistence),   AS_IS(mig),	   AS_IS(ecc), AS_IS(sram_threshold_exceeded),
	AS_IS(remap_pending), AS_IS(remap_failed),
};

static const char *const recovery_actions[] = {"none", "reset", "reboot", "drain_p2p",
					       "drain_and_reset"};
static const char *const fabric_states[] = {NULL, "not_started", "in_progress", "completed"};

#define NAME_OF(names, value) \
	((value) >= 0 && (size_t)(value) < COUNT(names) ? (names)[value] : NULL)

static void put_slowdowns(struct buf *out, int64_t reasons)
{
	if (reasons < 0) {
		json_put_text(out, "slowdowns", NULL);
		return;
	}
	json_open(out, "slowdowns", '[');
	for (const struct slowdown *slowdown = gpu_slowdowns; slowdown->bit; slowdown++)
		if (reasons & slowdown->bit)
			json_put_text(out, NULL, slowdown->name);
	buf_putc(out, ']');
}

static void put_gpu(struct buf *out, const struct gpu *gpu, const char *driver)
{
	json_open(out, NULL, '{');
	json_put_text(out, "pci", gpu->pci);
#define PUT_TEXT(name) json_put_text(out, #name, gpu->name);
	GPU_TEXTS(PUT_TEXT)
	json_put_text(out, "driver", driver);
	json_put_text(out, "state", gpu_state_names[gpu->state]);
	json_put_text(out, "error", gpu->error);
	for (size_t i = 0; i < COUNT(numbers); i++)
		json_put_number(out, numbers[i].name, gpu_number(gpu, numbers[i].number));
	for (size_t i = 0; i < COUNT(booleans); i++)
		json_put_bool(out, booleans[i].name,
			      MAX((int)gpu_number(gpu, booleans[i].number), UNKNOWN));
	json_put_number(out, "retired_pages", (double)gpu_retired_pages(gpu));
	json_put_number(out, "nvlinks_up", gpu_nvlinks_up(gpu));
	json_put_text(out, "recovery_action", NAME_OF(recovery_actions, gpu->recovery_action));
	json_put_text(out, "fabric_state", NAME_OF(fabric_states, gpu->fabric_state));
	json_put_text(out, "fabric_cluster", gpu->fabric_cluster);
	put_slowdowns(out, gpu->clock_reasons);
	buf_putc(out, '}');
}

void gpu_write_json(struct buf *out, const struct node_view *view)
{
	const struct gpu_reading *reading = gpu_current_reading(view->snapshot);

	json_open(out, "gpus", '[');
	for (size_t i = 0; i < reading->count; i++)
		put_gpu(out, &reading->gpus[i], reading->driver);
	buf_putc(out, ']');
}
