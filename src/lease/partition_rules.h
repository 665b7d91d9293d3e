/*
 * Checks the rules of a partitions file as OpenSM reads them, and notes their keys. OpenSM drops
 * the whole file for one rule that it cannot parse, and then makes every port a full member of the
 * default partition. The grammar is that of opensm/osm_prtn_config.c, 3.3.23 and 3.3.24. Pure; any
 * thread.
 */
#ifndef RIPSTOP_LEASE_PARTITION_RULES_H
#define RIPSTOP_LEASE_PARTITION_RULES_H

#include "lease/keyset.h"

enum { OPENSM_LINE_LIMIT = 4094 };

struct rule_reader {
	struct keyset *keys; /* gets the keys that the rules name */
	size_t keyless;	     /* rules for which OpenSM picks the key */
	bool in_rule;	     /* a rule has begun, and its ';' has not come */
	char line[OPENSM_LINE_LIMIT + 3];
};

/*
 * Call this before the first line, and after lines that OpenSM reads and this reader is not given.
 */
void rules_skip_lines(struct rule_reader *reader);
/* `len` includes the line's end. */
int rules_read_line(struct rule_reader *reader, const char *text, size_t len, struct error *err);
/* Adds the keys that OpenSM picks for rules without one. */
int rules_finish(struct rule_reader *reader, struct error *err);

#endif
