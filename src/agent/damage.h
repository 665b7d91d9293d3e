/*
 * Reports a damaged journal. The status shows the damage until `ripstop clear journal_damaged` or
 * the next boot. If latched findings may have been lost, it is also a warning, because the node is
 * then not known to be fit. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_DAMAGE_H
#define RIPSTOP_AGENT_DAMAGE_H

#include "agent/recorder.h"

/* Loads the damage that an earlier agent stored, and adds any that journal_open found. */
struct damage *damage_create(struct recorder *recorder, struct error *err);
void damage_destroy(struct damage *damage);

/* Call at start-up if the judge's memory is unusable (`why` says so) or absent (NULL). */
void damage_without_memory(struct damage *damage, const char *why);
/*
 * Adds journal_damaged to a judgement's open, raised or cleared findings, and updates the journal's
 * summary of latched findings.
 */
void damage_judged(struct damage *damage, const char *boot_id, struct judgement *judgement);
/* Adds only the open finding, for a judgement that is not recorded. -1 without memory. */
int damage_add_finding(const struct damage *damage, struct judgement *judgement);
/* Returns how many findings it cleared. `subject` may be NULL. */
int damage_clear(struct damage *damage, const char *subject);

/* When stored state was found lost, on the wall clock; 0 if none was. */
int64_t damage_state_lost(const struct damage *damage);
int damage_status(const struct damage *damage, json_t *status);

#endif
