/* Keeps the tracer supplied with the stacks of the rank and its children. One thread at a time. */
#ifndef RIPSTOP_PLUGINS_TORCH_STACKS_H
#define RIPSTOP_PLUGINS_TORCH_STACKS_H

#include "plugins/torch/python.h"

struct stacks {
	struct python python;
	int64_t taken; /* when, on the monotonic clock */
	int64_t cost;  /* of the last sample without children, in microseconds */
	bool has_children;
};

/* Without a version of Python that we know, no stacks are taken. */
void stacks_init(struct stacks *stacks);
/* Takes a sample if one is due. */
void stacks_update(struct stacks *stacks);

#endif
