/*
 * Keeps a damaged journal in view. Status shows it until `ripstop clear journal_damaged` or the
 * next boot. If latched findings may have gone with it, it is also a warning, since "fit" would
 * then be a guess. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_DAMAGE_H
#define RIPSTOP_AGENT_DAMAGE_H

#include "agent/recorder.h"

/* Takes up the damage that an earlier agent stored, and what the journal found as it was opened. */
struct damage *damage_create(struct recorder *recorder, struct error *err);
void damage_destroy(struct damage *damage);

/* Call it at the start if the judge has no stored memory. `why` is NULL if there is just none. */
void damage_without_memory(struct damage *damage, const char *why);
/* Adds its finding to a judgement, raised or cleared too, and notes the latched ones in the
 * journal. */
void damage_judged(struct damage *damage, const char *boot_id, struct judgement *judgement);
/* Adds only the open finding, for a judgement that is not recorded. -1 without memory. */
int damage_add_finding(const struct damage *damage, struct judgement *judgement);
/* Returns how many it cleared. `subject` may be NULL. */
int damage_clear(struct damage *damage, const char *subject);

/* When stored state was found lost, on the wall clock; 0 if none was. */
int64_t damage_state_lost(const struct damage *damage);
int damage_status(const struct damage *damage, json_t *status);

#endif
