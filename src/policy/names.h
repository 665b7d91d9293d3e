/*
 * A rule's condition: names or globs, as a YAML list or separated by commas as in Slurm. No
 * partition, account, namespace or label value can contain a comma or a space. Any thread.
 */
#ifndef RIPSTOP_POLICY_NAMES_H
#define RIPSTOP_POLICY_NAMES_H

#include "base/yaml.h"

/* Checks the form, and warns of a name that no scheduler would use. NULL is valid. */
int names_check(const struct yaml *names, struct error *err);
/* NULL for `names` allows any job; NULL for `name` means that the job has none. */
bool names_allow(const struct yaml *names, const char *name);

#endif
