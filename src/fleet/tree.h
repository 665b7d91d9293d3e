/* Helpers for building JSON trees. Each returns NULL without memory. Any thread. */
#ifndef RIPSTOP_FLEET_TREE_H
#define RIPSTOP_FLEET_TREE_H

#include "base/json.h"

/* A list of names as a host list. */
json_t *names_fold(const json_t *names);
/* A sorted copy. Nodes answer in any order, and a report should be the same each time. */
json_t *names_sorted(json_t *names);
/* The object or list at `key`, which `create` makes if it is missing. Borrowed. */
json_t *json_member(json_t *object, const char *key, json_t *(*create)(void));
/* Takes a list, and gives its items in order. `compare` is as for qsort, of `json_t *`. */
json_t *json_sorted(json_t *list, int (*compare)(const void *, const void *));
/* Whether the object, which may be NULL, has that member set to true. */
bool json_says(const json_t *object, const char *key);

#endif
