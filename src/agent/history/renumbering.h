/*
 * PCI addresses can shift at a boot: after a BIOS update, in a virtual machine, or when a card is
 * added or has died. Every slot then shows another serial number, though no part was replaced.
 * Pure. One thread at a time for each record.
 */
#ifndef RIPSTOP_AGENT_HISTORY_RENUMBERING_H
#define RIPSTOP_AGENT_HISTORY_RENUMBERING_H

#include "base/json.h"

/*
 * If the sightings show such a shift, marks the parts at the addresses concerned as removed, so
 * that what is there now replaces nothing. Cards that only trade places are no shift.
 */
int renumbering_vacate(json_t *parts, const json_t *sightings, int64_t wall);

#endif
