/* Reads a source through its `prepare` and `read` hooks, as one unit. The node's thread. */
#ifndef RIPSTOP_READER_SOURCE_UNIT_H
#define RIPSTOP_READER_SOURCE_UNIT_H

#include "reader/unit.h"

/* NULL on failure, with errno set. */
struct unit_set *source_unit_create(struct node_context *context, const struct source *source);
/* The descriptor that the source's `fd` hook gives. */
int source_unit_fd(const struct unit_set *set);

#endif
