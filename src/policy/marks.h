/*
 * A Slurm step inherits the batch script's environment, and a job inherits that of the job that
 * submitted it. Values that the policy set there must not be mistaken for the user's own, so
 * MARKS_VARIABLE lists each of them as "NAME:HASH". Pure; any thread.
 */
#ifndef RIPSTOP_POLICY_MARKS_H
#define RIPSTOP_POLICY_MARKS_H

#include "base/buf.h"

void marks_add(struct buf *marks, const char *name, const char *value);
/* Whether the variable still has the value that the policy gave it. `marks` may be NULL. */
bool marks_have(const char *marks, const char *name, const char *value);

#endif
