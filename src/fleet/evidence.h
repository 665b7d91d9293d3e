/* Gathers what each node knows of a job, and builds one explanation from it. Any thread. */
#ifndef RIPSTOP_FLEET_EVIDENCE_H
#define RIPSTOP_FLEET_EVIDENCE_H

#include "fleet/ask.h"

/*
 * The result of explain_job, on our clock, and with "nodes": [{"node", "hostname",
 * "clock_offset_ms", "clock_error_ms"}, ...] of those that answered, and cause.hostname.
 */
json_t *evidence_explain(const struct fleet *fleet, const char *job, struct error *err);

#endif
