/*
 * Carries along what a later release stored and this one does not understand. Private to this
 * folder; the judge's thread. The functions fail only for lack of memory.
 */
#ifndef RIPSTOP_JUDGE_MEMORY_UNKNOWN_H
#define RIPSTOP_JUDGE_MEMORY_UNKNOWN_H

#include "model/finding.h"

/* Makes the stored form readable, by moving its unknown entries into the object `entries`. */
int unknown_take_entries(json_t *stored, json_t *entries);
int unknown_put_entries(json_t *written, const json_t *entries);
/* The members of `stored` that `known`, the result of reading and writing it, lacks. */
json_t *unknown_members(json_t *stored, const json_t *known);
int unknown_put_members(json_t *written, json_t *members);

/* Adds a critical `unreadable` for each critical finding of an unknown code. */
int unknown_raise(const json_t *entries, struct findings *findings);
/* Ends those findings of that subject or, if it is NULL, those that a reboot ends. */
void unknown_release(json_t *entries, const char *subject);

#endif
