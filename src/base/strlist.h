/* A list of strings that it owns; start it as {0}. Any thread, one at a time for each list. */
#ifndef RIPSTOP_BASE_STRLIST_H
#define RIPSTOP_BASE_STRLIST_H

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"

struct strlist {
	char **items;
	size_t count;
};

/* Adds a copy. Returns -1 if memory runs out. */
int strlist_add(struct strlist *list, const char *text);
int strlist_add_all(struct strlist *list, const struct strlist *more);
bool strlist_has(const struct strlist *list, const char *text);
/* Sorts in natural order, and drops repeats. */
void strlist_sort(struct strlist *list);
void strlist_join(const struct strlist *list, const char *separator, struct buf *out);
void strlist_free(struct strlist *list);

#endif
