/* A job's part of its node, as a percentage, and the limits that follow from it. Pure. */
#ifndef RIPSTOP_POLICY_SHARE_H
#define RIPSTOP_POLICY_SHARE_H

#include "policy/job.h"

/*
 * Rounds to the nearest percent, halves up, and clamps to between 1 and 100. `total` must be
 * positive. A `part` of 0 means everything, as in Slurm's --mem=0.
 */
int share_percent(int64_t part, int64_t total);
/* That percentage of `total`, rounded down. */
int64_t share_of(int percent, int64_t total);
/* Sets the variable. It always replaces the job's own value, which may come from an outer step. */
int share_export(struct job_env *env, const char *name, int percent, struct error *err);

#endif
