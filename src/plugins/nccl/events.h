/* Turns NCCL's events into calls of the tracer. NCCL calls these tables from its own threads. */
#ifndef RIPSTOP_PLUGINS_NCCL_EVENTS_H
#define RIPSTOP_PLUGINS_NCCL_EVENTS_H

#include "plugins/nccl/profiler.h"

extern const struct nccl_profiler events_v4, events_v5;

#endif
