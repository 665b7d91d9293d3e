/*
 * The parts of a helper's answer. Captures store them, so a name never changes its meaning. Any
 * thread.
 *
 * A part is lines of "NAME VALUE". A number that is unsupported is "-", and one that is unknown is
 * "?" or left out. A link's value has a number for each link. A line that is not understood, or
 * whose value is absurd, is passed over.
 *
 * The first part says that NVML has started. Each later one begins with "pci ADDRESS" and is about
 * that GPU. Its last part has a "state"; one without gives what was known before a call hung.
 */
#ifndef RIPSTOP_SOURCE_GPU_PARTS_H
#define RIPSTOP_SOURCE_GPU_PARTS_H

#include "base/buf.h"
#include "source/gpu/gpu.h"

/* The key of the helper that reads every GPU. Any other key is one GPU's address. */
#define ALL_GPUS "all"

/* The whole part for a GPU that NVML counts, but does not let this process open. */
#define HIDDEN_GPU_PART "hidden\n"

/* The first part. */
struct gpu_start {
	char driver[GPU_TEXT_SIZE];
	int64_t count;	  /* how many GPUs the helper goes on to read */
	char absent[160]; /* if not empty, the library is not installed */
};

void gpu_start_write(const struct gpu_start *start, struct buf *out);
/* False if the part is something else. */
bool gpu_start_parse(const struct buf *part, struct gpu_start *start);

/* A GPU whose state is GPU_TIMED_OUT is written without one. */
void gpu_part_write(const struct gpu *gpu, struct buf *out);
/* False if the part names no GPU. */
bool gpu_part_parse(const struct buf *part, struct gpu *gpu);

#endif
