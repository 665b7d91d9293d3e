/* The schema's `traits` hook. Any thread. */
#ifndef RIPSTOP_SOURCE_RDMA_TRAITS_H
#define RIPSTOP_SOURCE_RDMA_TRAITS_H

#include "source/traits.h"

int rdma_traits(const struct traits_sink *sink, json_t *ports);

#endif
