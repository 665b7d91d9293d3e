/* Adds, closes and drops groups. A group's handle is the address of its part of the segment. */
#include "tracer/private.h"

/* Leaves the members unknown if they do not fit into the ranges. */
static void describe_members(struct segment_group *group, const int *members, int size)
{
	struct segment_range ranges[SEGMENT_RANGES] = {0}, *range = ranges;

	for (int i = 0; i < size; i += range->count, range++) {
		if (range == ranges + SEGMENT_RANGES || members[i] < 0)
			return;
		*range = (struct segment_range){members[i], 1, 1};
		if (i + 1 < size && members[i + 1] > members[i])
			range->stride = members[i + 1] - members[i];
		while (i + range->count < size &&
		       members[i + range->count] ==
			       range->first + (int64_t)range->count * range->stride)
			range->count++;
	}
	memcpy(group->members, ranges, sizeof ranges);
}

/* Closed groups give up their places in turn, so that the latest ones stay longest. */
static struct segment_group *find_closed(struct segment *segment)
{
	size_t count = segment->header.group_count;

	for (size_t i = 0; i < count; i++) {
		tracer.last_reused = (tracer.last_reused + 1) % count;
		if (segment->groups[tracer.last_reused].state == SEGMENT_CLOSED)
			return &segment->groups[tracer.last_reused];
	}
	return NULL;
}

static struct segment_group *find_place(struct segment *segment)
{
	size_t count = segment->header.group_count, size = sizeof *segment->groups;

	if (count >= SEGMENT_GROUPS ||
	    tracer_allocate(offsetof(struct segment, groups) + count * size, size) < 0)
		return find_closed(segment);
	segment->header.group_count++;
	return &segment->groups[count];
}

static void fill(struct segment_group *group, const struct tracer_group_info *info)
{
	group->state = SEGMENT_FREE;
	memset(group, 0, sizeof *group);
	group->source = info->source;
	group->rank = info->rank;
	group->size = info->size;
	TRACER_COPY(group->id, info->id);
	TRACER_COPY(group->name, info->name);
	if (info->members)
		describe_members(group, info->members, info->size);
	group->state = SEGMENT_OPEN;
}

struct tracer_group *tracer_add_group(const struct tracer_group_info *info)
{
	int saved;
	struct segment *segment = tracer_lock(&saved);
	struct segment_group *group;

	if (!segment)
		return NULL;
	if ((group = find_place(segment))) {
		fill(group, info);
		tracer.open_groups++;
		tracer_start_watch();
		tracer_beat();
	} else {
		segment->header.groups_left_out = true;
	}
	tracer_unlock(saved);
	return (struct tracer_group *)group;
}

static void leave(struct segment_group *group, enum segment_group_state state)
{
	tracer.open_groups -= group->state == SEGMENT_OPEN;
	if (group->state != SEGMENT_DROPPED)
		group->state = state;
}

void tracer_close_group(struct tracer_group *group)
{
	int saved;

	if (!group || !tracer_lock(&saved))
		return;
	leave((struct segment_group *)group, SEGMENT_CLOSED);
	if (!tracer.open_groups)
		tracer_stop_watch();
	tracer_unlock(saved);
}

void tracer_give_up(enum segment_source source, const char *why)
{
	int saved = errno;
	struct segment *segment;

	if (!strcmp(launcher_text(TRACE_ENV), "1"))
		tracer_say_off(why);
	errno = saved;
	if (!(segment = tracer_lock(&saved)))
		return;
	segment->header.gave_up = true;
	for (size_t i = 0; i < segment->header.group_count; i++)
		if (segment->groups[i].source == source)
			leave(&segment->groups[i], SEGMENT_DROPPED);
	if (!tracer.open_groups)
		tracer_stop_watch();
	tracer_unlock(saved);
}
