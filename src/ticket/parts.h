/*
 * The list of the parts that a node has or had. A part is a JSON object, as ripstop-ticket(1)
 * describes it. Each port is there as its cable, even if nothing is known of that. Any thread.
 */
#ifndef RIPSTOP_TICKET_PARTS_H
#define RIPSTOP_TICKET_PARTS_H

#include "base/json.h"

/*
 * Takes the "parts" of GET /v1/history and the reply of GET /v1/verdict, either of which may be
 * NULL. Returns NULL without memory.
 */
json_t *parts_list(const json_t *stored, const json_t *now);
/* Appends a part of which nothing else is known, and returns it; NULL without memory. */
json_t *parts_add(json_t *parts, const char *kind, const char *subject);

bool part_is(const json_t *part, const char *kind);
/* Whether both have the same PCI address or, if one has none, the same adapter's name. */
bool parts_share_slot(const json_t *a, const json_t *b);
/* Whether they are of one kind, and one would take the other's place. */
bool parts_share_place(const json_t *a, const json_t *b);
/* Whether it was in its place then, as far as is known. Both ends are included. */
bool part_was_there(const json_t *part, int64_t wall);

#endif
