/*
 * What a snapshot shows of the machine and its parts, in the form of hardware.h. Pure. Any thread.
 */
#ifndef RIPSTOP_AGENT_HISTORY_SIGHTINGS_H
#define RIPSTOP_AGENT_HISTORY_SIGHTINGS_H

#include "model/finding.h"

/* These return NULL without memory. The second returns a list. */
json_t *sighting_of_machine(const struct snapshot *snapshot);
json_t *sightings_of_parts(const struct snapshot *snapshot);
/* A hash of their names, serial numbers and versions, which allocates nothing. */
uint64_t sightings_digest(const struct snapshot *snapshot);

#endif
