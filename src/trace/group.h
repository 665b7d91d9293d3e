/* One group of a segment, as evidence.h shows it. Any thread. */
#ifndef RIPSTOP_TRACE_GROUP_H
#define RIPSTOP_TRACE_GROUP_H

#include "base/json.h"
#include "ripstop_segment.h"

/* Whether it is open or closed, and its source and counts are possible. */
bool trace_group_is_valid(const struct segment_group *group);
/* For a valid group. Returns NULL without memory. */
json_t *trace_group_to_json(const struct segment_group *group);

#endif
