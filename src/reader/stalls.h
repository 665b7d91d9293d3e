/* Decides why a unit has not returned. The node's thread. */
#ifndef RIPSTOP_READER_STALLS_H
#define RIPSTOP_READER_STALLS_H

#include "reader/unit.h"

/* NULL without memory. */
struct stalls *stalls_create(struct node_context *context);
void stalls_destroy(struct stalls *stalls);
/*
 * Charges `elapsed` to each unit that is running, and sets the `stall` and `hung_file` of those
 * that are past the deadline. Returns whether that changed for any.
 */
bool stalls_follow(struct stalls *stalls, int64_t elapsed);

#endif
