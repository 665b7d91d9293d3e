/* Reads a source through its `prepare` and `read` hooks, as one unit. The node's thread. */
#ifndef RIPSTOP_READER_SOURCE_UNIT_H
#define RIPSTOP_READER_SOURCE_UNIT_H

#include "reader/unit.h"

/* NULL on failure, with errno set. */
struct unit_set *source_unit_create(struct node_context *context, const struct source *source);
/* The descriptor that the source's `fd` hook gives. */
int source_unit_fd(const struct unit_set *set);

/* These serve the functions in node.h for a change of spec, maintenance and a trial. */

/* Both return whether the source now has a read pending. */
bool source_unit_reread(struct unit_set *set);
bool source_unit_follow_maintenance(struct unit_set *set);
void source_unit_begin_trial(struct unit_set *set, const struct spec *spec);
/* Replaces the source's reading in a copy of the snapshot. */
void source_unit_show_trial(const struct unit_set *set, struct snapshot *copy);
void source_unit_end_trial(struct unit_set *set);
bool source_unit_is_pending(const struct unit_set *set);

#endif
