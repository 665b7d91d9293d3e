/*
 * The list of outages in a record, with two indexes that spare an event a walk through all of it:
 * the outages that an event can still change, and how many each subject has. They are members of
 * the record that are not stored. Pure. One thread at a time for each record.
 */
#ifndef RIPSTOP_JOURNAL_OUTAGE_LIST_H
#define RIPSTOP_JOURNAL_OUTAGE_LIST_H

#include "base/json.h"

/* Makes the indexes, unless the record has them. -1 without memory. */
int outage_list_index(json_t *record);
/* A copy without them, which shares the rest. NULL without memory. */
json_t *outage_list_to_store(json_t *record);

/* Takes `outage`, which may be NULL, and drops another if the list is full. */
int outage_list_add(json_t *record, json_t *outage);
/* Those that are open or have not settled, oldest first. */
const json_t *outage_list_recent(const json_t *record);
/* Settles those that ended before that time. */
void outage_list_settle(json_t *record, int64_t before);

#endif
