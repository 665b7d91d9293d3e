/* A set of keys, kept as sorted ranges; start it as {0}. Any thread, one at a time for each set. */
#ifndef RIPSTOP_LEASE_KEYSET_H
#define RIPSTOP_LEASE_KEYSET_H

#include "base/buf.h"

#define KEY_MAX INT64_C(0xffffffff)

struct key_range {
	int64_t first, last;
};

struct keyset {
	struct key_range *ranges; /* no two touch */
	size_t count;
};

/* These return -1 without memory. */
int keyset_add(struct keyset *set, int64_t first, int64_t last);
int keyset_remove(struct keyset *set, int64_t first, int64_t last);
int keyset_add_all(struct keyset *set, const struct keyset *more);
int keyset_remove_all(struct keyset *set, const struct keyset *less);

bool keyset_has(const struct keyset *set, int64_t key);
int64_t keyset_size(const struct keyset *set);
/* Adds keys and ranges between commas: "0x100-0x1ff, 600". */
int keyset_parse(struct keyset *set, const char *text, struct error *err);
/* Writes the form that keyset_parse reads, in decimal and without spaces. */
void keyset_format(const struct keyset *set, struct buf *out);
void keyset_free(struct keyset *set);

#endif
