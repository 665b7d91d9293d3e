/* Samples whether the rank waits for others. One thread, just after it has polled the recorders. */
#ifndef RIPSTOP_PLUGINS_TORCH_WAITING_H
#define RIPSTOP_PLUGINS_TORCH_WAITING_H

#include "tracer/tracer.h"

/* Start it as {0}. */
struct waiting {
	struct tracer_window window;
	int64_t sampled; /* in microseconds */
};

void waiting_sample(struct waiting *waiting);

#endif
