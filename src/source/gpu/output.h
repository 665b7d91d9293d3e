/* The hooks of gpu_output that are not in output.c. Private to this folder; any thread. */
#ifndef RIPSTOP_SOURCE_GPU_OUTPUT_H
#define RIPSTOP_SOURCE_GPU_OUTPUT_H

#include "source/gpu/summary.h"
#include "source/source.h"

/* A number of struct gpu as it is shown: the member's offset, and what to divide it by. */
struct gpu_number {
	size_t offset;
	double unit;
};

#define GPU_NUMBER(member, unit)                     \
	{                                            \
		offsetof(struct gpu, member), (unit) \
	}

/* Negative if it is unknown or unsupported. */
static inline double gpu_number(const struct gpu *gpu, struct gpu_number number)
{
	return (double)*(const int64_t *)((const char *)gpu + number.offset) / number.unit;
}

void gpu_write_json(struct buf *out, const struct node_view *view);
void gpu_write_metrics(struct series *series, const struct node_view *view);
void gpu_write_dcgm_metrics(struct series *series, const struct node_view *view);
void gpu_learn(struct learner *learner);

#endif
