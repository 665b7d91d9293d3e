/* The result of a probe between nodes, for people and for programs. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_PROBE_REPORT_H
#define RIPSTOP_FLEET_PROBE_REPORT_H

#include "fleet/probe.h"

void fleet_probe_text(const struct fleet_probe *probe, bool colour, struct buf *out);
/* One object, with a newline. The page does without the paths, which are most of it. */
void fleet_probe_json(const struct fleet_probe *probe, int64_t wall, bool with_paths,
		      struct buf *out);

#endif
