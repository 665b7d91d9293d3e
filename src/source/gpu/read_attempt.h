/* One attempt to read every GPU through helper processes. The reader's worker thread. */
#ifndef RIPSTOP_SOURCE_GPU_READ_ATTEMPT_H
#define RIPSTOP_SOURCE_GPU_READ_ATTEMPT_H

#include "reader/helper.h"
#include "source/gpu/gpu.h"

struct attempt {
	struct reader *reader;
	const struct gpu_reading *last; /* the last that succeeded, or an empty one */

	/* The results. A GPU's `timeouts` is 1 if it timed out and may itself be the cause. */
	struct gpu_reading reading;
	bool started; /* NVML started in some helper; if not, `why` says why */
	bool no_memory;
	struct error why;
};

/*
 * Reads all GPUs in one helper, and then any that it left unread in a helper each. Returns how the
 * first helper ended.
 */
enum answer_end attempt_together(struct attempt *attempt);
/* Reads each GPU that is on the bus or in the last reading, in a helper of its own. */
void attempt_apart(struct attempt *attempt);

#endif
