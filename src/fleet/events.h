/* The events of many nodes, in the order of our clock. It blocks. Any thread, one at a time. */
#ifndef RIPSTOP_FLEET_EVENTS_H
#define RIPSTOP_FLEET_EVENTS_H

#include "fleet/ask.h"
#include "model/event_filter.h"

/*
 * Appends the JSON that ripstop-fleet(1) describes. Returns 1 if every node answered, 0 if not, and
 * -1 for an error.
 */
int events_run(const struct fleet *fleet, const struct event_filter *filter, struct buf *out,
	       struct error *err);
/* `result` is that JSON, parsed. */
void events_text(const json_t *result, struct buf *out);

#endif
