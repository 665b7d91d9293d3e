/* What follows from the GPUs' values, for both the rules and the outputs. Any thread. */
#ifndef RIPSTOP_SOURCE_GPU_SUMMARY_H
#define RIPSTOP_SOURCE_GPU_SUMMARY_H

#include "source/gpu/gpu.h"

/* The reading, or an empty one while NVML cannot be read, so that stale values are not shown. */
const struct gpu_reading *gpu_current_reading(const struct snapshot *snapshot);

/* From this utilization, a GPU counts as busy. */
enum { GPU_BUSY_PERCENT = 50 };

/* The clock reasons that are hardware slowdown, which halves the clocks or worse. */
#define GPU_CLOCK_HARDWARE (GPU_CLOCK_HW_SLOWDOWN | GPU_CLOCK_HW_THERMAL | GPU_CLOCK_POWER_BRAKE)

/* The reasons for a lower clock that are shown, the most specific first. It ends with {0}. */
struct slowdown {
	int64_t bit;
	const char *name;
};
extern const struct slowdown gpu_slowdowns[];

/* The NVLinks that are active or asleep. Negative if their number or a state is unknown. */
int gpu_nvlinks_up(const struct gpu *gpu);
/* One counter, added up over the links that have it. Negative if none has, or if it is unknown for
 * a link that is up. */
int64_t gpu_nvlink_total(const struct gpu *gpu, enum nvlink_counter counter);
/* The pages that are retired for any cause. Negative if neither count is known. */
int64_t gpu_retired_pages(const struct gpu *gpu);

#endif
