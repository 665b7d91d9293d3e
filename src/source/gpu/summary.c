#include "source/gpu/summary.h"

#include <sys/param.h>

#include "source/table.h"

const struct gpu_reading *gpu_current_reading(const struct snapshot *snapshot)
{
	static const struct gpu_reading none;
	enum reading_state state = snapshot->readings[SOURCE_GPU].state;

	return state == READING_CURRENT ? gpu_reading(snapshot) : &none;
}

const struct slowdown gpu_slowdowns[] = {
	{GPU_CLOCK_POWER_BRAKE, "power_brake"}, {GPU_CLOCK_HW_THERMAL, "hardware_thermal"},
	{GPU_CLOCK_HW_SLOWDOWN, "hardware"},	{GPU_CLOCK_SW_THERMAL, "thermal"},
	{GPU_CLOCK_POWER_CAP, "power_cap"},	{0},
};

/* A link that the board does not wire has no state. */
int gpu_nvlinks_up(const struct gpu *gpu)
{
	int up = 0, unsupported = 0;

	for (int64_t i = 0; i < gpu->nvlink_count; i++) {
		int64_t state = gpu->nvlinks[i].state;

		if (state == UNKNOWN)
			return UNKNOWN;
		unsupported += state == UNSUPPORTED;
		up += nvlink_is_up(&gpu->nvlinks[i]);
	}
	if (gpu->nvlink_count < 0)
		return (int)gpu->nvlink_count;
	return unsupported && unsupported == gpu->nvlink_count ? UNSUPPORTED : up;
}

int64_t gpu_nvlink_total(const struct gpu *gpu, enum nvlink_counter counter)
{
	int64_t total = UNSUPPORTED;

	for (int64_t i = 0; i < gpu->nvlink_count; i++) {
		int64_t count = gpu->nvlinks[i].counters[counter];

		if (count == UNKNOWN && nvlink_is_up(&gpu->nvlinks[i]))
			return UNKNOWN;
		if (count >= 0)
			total = MAX(total, 0) + count;
	}
	return total;
}

int64_t gpu_retired_pages(const struct gpu *gpu)
{
	if (gpu->pages_corrected < 0 && gpu->pages_uncorrected < 0)
		return UNKNOWN;
	return MAX(gpu->pages_corrected, 0) + MAX(gpu->pages_uncorrected, 0);
}
