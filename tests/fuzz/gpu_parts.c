/* A part of the answer of the helper that asks NVML, from a pipe or from a capture. */
#include <stdlib.h>
#include <string.h>

#include "source/gpu/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void expect_plausible(int64_t value, int64_t least, int64_t most)
{
	if (value != UNKNOWN && value != UNSUPPORTED && (value < least || value > most))
		abort();
}

/* What was parsed must be written and parsed again as the same. */
static void expect_stable(const struct gpu *gpu)
{
	struct buf first = {0}, second = {0};
	struct gpu again;

	gpu_part_write(gpu, &first);
	if (!gpu_part_parse(&first, &again))
		abort();
	gpu_part_write(&again, &second);
	if (strcmp(first.data, second.data) != 0)
		abort();
	buf_free(&first);
	buf_free(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf part = {0};
	struct gpu_start start;
	struct gpu gpu;

	buf_add(&part, data, size);
	if (gpu_start_parse(&part, &start))
		expect_plausible(start.count, 0, MAX_GPUS);
	if (gpu_part_parse(&part, &gpu)) {
#define EXPECT_PLAUSIBLE(name, least, most) expect_plausible(gpu.name, (least), (most));
		GPU_NUMBERS(EXPECT_PLAUSIBLE)
		expect_stable(&gpu);
	}
	buf_free(&part);
	return 0;
}
