/* Decides which parts a fault belongs to. Any thread. */
#ifndef RIPSTOP_TICKET_OWNERS_H
#define RIPSTOP_TICKET_OWNERS_H

#include "base/json.h"

/* Whether the fault goes into the part's ticket. */
bool part_owns(const json_t *part, const json_t *fault);
/*
 * Whether it is also the part to suspect first. A fault of a port is in the tickets of its cable
 * and of its adapter, and one of them is enough.
 */
bool part_is_suspect(const json_t *part, const json_t *fault);
/*
 * Adds the parts that only a fault names, as in the first release's journal, which kept no record
 * of parts. Returns -1 without memory.
 */
int parts_add_owners(json_t *parts, const json_t *fault);

#endif
