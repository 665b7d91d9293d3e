/* What `ripstop fleet diff` compares of GPUs. Any thread. */
#ifndef RIPSTOP_SOURCE_GPU_TRAITS_H
#define RIPSTOP_SOURCE_GPU_TRAITS_H

#include "source/traits.h"

int gpu_traits(const struct traits_sink *sink, json_t *gpus);

#endif
