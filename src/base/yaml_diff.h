/* Where two YAML trees differ. Comments, quotes and the order of keys are ignored. Any thread. */
#ifndef RIPSTOP_BASE_YAML_DIFF_H
#define RIPSTOP_BASE_YAML_DIFF_H

#include "base/yaml.h"

/* `path` looks like "groups.compute.rate". The node is NULL for a tree that lacks the key. */
typedef int yaml_differs(void *arg, const char *path, const struct yaml *before,
			 const struct yaml *after);

/*
 * Calls `differs` for each key whose values differ, and stops if that returns -1. It descends into
 * a map that both trees have; a list is one value.
 */
int yaml_diff(const struct yaml *before, const struct yaml *after, yaml_differs *differs,
	      void *arg);

#endif
