/*
 * Shows a rank's wait in init_process_group, as the one collective of a group of the whole job. The
 * flight recorder has no record of it. ripstop_torch.py calls these from the thread that joins.
 */
#include "tracer/tracer.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT struct tracer_group *ripstop_torch_join(int rank, int world, const int *members,
					       unsigned allow_ms);
EXPORT void ripstop_torch_joined(struct tracer_group *group);

struct tracer_group *ripstop_torch_join(int rank, int world, const int *members, unsigned allow_ms)
{
	const struct tracer_group_info info = {SEGMENT_TORCH, "init", "init", rank, world, members};
	const struct tracer_call call = {.name = "init_process_group", .count = -1};
	struct tracer_group *group = tracer_add_group(&info);

	tracer_enqueue(group, &call);
	tracer_allow(allow_ms);
	return group;
}

void ripstop_torch_joined(struct tracer_group *group)
{
	tracer_complete(group, 1, TRACER_NOW);
	tracer_close_group(group);
}
