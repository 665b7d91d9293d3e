/* The spec's `flap`. Groups and counters are shared with other sources: see spec/spec.h. Any
 * thread. */
#ifndef RIPSTOP_SOURCE_RDMA_SPEC_H
#define RIPSTOP_SOURCE_RDMA_SPEC_H

#include "spec/spec.h"

/* A link flaps if it drops `count` times `within` a span, until it stays up for `clear_after`. */
struct flap_limits {
	int count;
	int64_t within, clear_after;
};

/* The defaults, where the spec is NULL or does not set them. */
struct flap_limits flap_limits(const struct spec *spec);

#endif
