/*
 * One outage, as JSON: see outages.c for the rules. A `finding` is a finding's JSON or its event.
 * The functions that return an int fail only without memory. Pure. One thread at a time.
 */
#ifndef RIPSTOP_JOURNAL_OUTAGE_H
#define RIPSTOP_JOURNAL_OUTAGE_H

#include "model/history.h"

/* The flags of its code; 0 if this release does not know the code. */
unsigned finding_flags(const json_t *finding);

json_t *outage_create(const json_t *finding, int64_t time);
/* Adds an open finding, and so opens the outage if it had ended. */
int outage_add(json_t *outage, const json_t *finding, int64_t time);
/* Ends the outage if that was its last open finding. */
int outage_remove(json_t *outage, const json_t *finding, int64_t time);
/* Removes the findings that are not critical in `open`. Returns 1 if there were any. */
int outage_keep_only(json_t *outage, const struct findings *open, int64_t time);
int outage_add_repair(json_t *outage, const json_t *event);

bool outage_is_open(const json_t *outage);
bool outage_holds(const json_t *outage, const json_t *finding);
bool outage_is_about(const json_t *outage, const json_t *finding);
/* Whether the outage was of the slot or the port that a part_replaced names. */
bool outage_is_in_slot(const json_t *outage, const json_t *replaced);
bool outage_has_code(const json_t *outage, const char *code);
/* Whether it has that subject, device or PCI address, or one of its findings has that subject. */
bool outage_has_name(const json_t *outage, const char *name);

#endif
