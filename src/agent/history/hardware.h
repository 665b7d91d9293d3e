/*
 * The machine and the adapters, GPUs and cables that have been in it, as they were last seen. It is
 * a JSON object, {"machine", "parts"}; docs/openapi.yaml describes both. Only a part that shows a
 * serial number is listed. Pure. One thread at a time for each record.
 */
#ifndef RIPSTOP_AGENT_HISTORY_HARDWARE_H
#define RIPSTOP_AGENT_HISTORY_HARDWARE_H

#include "model/history.h"

enum { MAX_PARTS = 256 };

/* Takes the stored record, which may be NULL or unusable, and returns one. NULL without memory. */
json_t *hardware_adopt(json_t *stored);
/* Appends a part_replaced to `events` for each new serial number in a known place. */
int hardware_update(json_t *record, const struct snapshot *snapshot, int64_t wall, json_t *events);

/* The adapter or GPU that was last seen at an address, or NULL. */
const json_t *hardware_card_at(const json_t *record, const char *pci);
/* The same for the one with a serial number, unless another has taken its place. */
const json_t *hardware_card_with(const json_t *record, const char *serial);
/* The cable that was last seen in the port that a finding or an outage is about, or NULL. */
const json_t *hardware_cable_of(const json_t *record, const char *subject, const char *pci);
/* When the part took the place of another; 0 if it did not, or is NULL. */
int64_t hardware_replaced_at(const json_t *part);

#endif
