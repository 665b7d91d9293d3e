/*
 * The record of a node's outages, which outlasts the events that it is made from. It is a JSON
 * object, stored under OUTAGES_KEY as outage_list_to_store gives it. docs/openapi.yaml describes an
 * outage. Pure. One thread at a time for each record.
 */
#ifndef RIPSTOP_JOURNAL_OUTAGES_H
#define RIPSTOP_JOURNAL_OUTAGES_H

#include "model/history.h"

#define OUTAGES_KEY "outages"
/* Links that are lost this close together, and at the same time, have one cause. */
#define OUTAGES_TOGETHER (10 * SECOND)
/* If this many GPUs fail within that time, the cause is what they share, such as their power. */
#define OUTAGES_LEAST_GPUS 3

enum { MAX_OUTAGES = 500 };

/* Takes the stored record, which may be NULL or unusable, and returns one. NULL without memory. */
json_t *outages_adopt(json_t *stored);
/* The time up to which the record has seen the journal's events. */
int64_t outages_seen_until(const json_t *record);
/* Takes in the next event. Returns 1 if the record must be stored, 0 if not, -1 without memory. */
int outages_apply(json_t *record, const json_t *event);
/*
 * Makes the record agree with the findings that are open, for what no event tells: the events of an
 * old journal may have expired, a damaged one forgets findings, and a boot's grace ends silently.
 * Returns as outages_apply.
 */
int outages_reconcile(json_t *record, const struct judgement *judgement, int64_t wall);

#endif
