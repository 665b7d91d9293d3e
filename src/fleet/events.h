/* The events of many nodes, in the order of our clock. It blocks. Any thread, one at a time. */
#ifndef RIPSTOP_FLEET_EVENTS_H
#define RIPSTOP_FLEET_EVENTS_H

#include "fleet/ask.h"
#include "model/event_filter.h"

/* Returns the JSON that ripstop-fleet(1) describes. */
json_t *events_run(const struct fleet *fleet, const struct event_filter *filter, struct error *err);
void events_text(const json_t *result, struct buf *out);

#endif
