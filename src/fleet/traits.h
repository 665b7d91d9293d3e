/* A node's traits, from every source's part of its GET /v1/ports. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_TRAITS_H
#define RIPSTOP_FLEET_TRAITS_H

#include "source/source.h"

enum { TRAITS_MOST_MEMBERS = SOURCE_COUNT + 4 };

/* Lists the JSON members that the two functions below read, and a NULL after them. */
void traits_list_members(const char *members[TRAITS_MOST_MEMBERS]);
/* Writes the product and its kinds of adapter. Nodes are compared if these are the same. */
void traits_hardware(const json_t *node, struct buf *out);
int traits_read(const json_t *node, const struct traits_sink *sink);

#endif
