/* The parts that most often made a node unfit. It blocks. Any thread, one at a time. */
#ifndef RIPSTOP_FLEET_OFFENDERS_H
#define RIPSTOP_FLEET_OFFENDERS_H

#include "fleet/ask.h"

/*
 * Returns the JSON that ripstop-fleet(1) describes. An `until` of 0 means now. Unless `listed` is
 * NULL, each outage that touches the window is appended to it, in no order and on our clock:
 * {"node", "subject", "codes", "start", "end", "excused"}.
 */
json_t *offenders_run(const struct fleet *fleet, int64_t since, int64_t until, json_t *listed,
		      struct error *err);
/* Each table has at most `top` rows. */
void offenders_text(const json_t *result, size_t top, struct buf *out);

#endif
