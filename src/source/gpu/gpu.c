#include "source/gpu/gpu.h"

#include "base/text.h"
#include "source/table.h"

#define COUNTER_NAME(id, name) "nvlink_" #name,
const char *const nvlink_counter_names[NVLINK_COUNTER_COUNT] = {NVLINK_COUNTERS(COUNTER_NAME)};

const char *const gpu_state_names[GPU_STATE_COUNT] = {
	[GPU_ANSWERED] = "answered",
	[GPU_LOST] = "lost",
	[GPU_TIMED_OUT] = "timed_out",
	[GPU_FAILED] = "failed",
};

const struct gpu_reading *gpu_reading(const struct snapshot *snapshot)
{
	static const struct gpu_reading none;
	const struct gpu_reading *reading = snapshot->readings[SOURCE_GPU].values;

	return reading ? reading : &none;
}

const struct gpu *gpu_find(const struct gpu_reading *reading, const char *pci)
{
	for (size_t i = 0; i < reading->count; i++)
		if (text_equal(reading->gpus[i].pci, pci))
			return &reading->gpus[i];
	return NULL;
}

void gpu_init(struct gpu *gpu, const char *pci)
{
#define UNKNOWN_NUMBER(name, least, most) .name = UNKNOWN,
	*gpu = (struct gpu){.nvlink_rate = UNKNOWN, GPU_NUMBERS(UNKNOWN_NUMBER)};
	TEXT_SET(gpu->pci, pci);
	for (struct nvlink *link = gpu->nvlinks; link < gpu->nvlinks + MAX_NVLINKS; link++) {
		link->state = link->error_rate = UNKNOWN;
		for (int i = 0; i < NVLINK_COUNTER_COUNT; i++)
			link->counters[i] = UNKNOWN;
	}
}
