/*
 * Parsers for the values of a spec, in the spellings that operators use. base/yaml.h has more, such
 * as durations, sizes and percentages. As there, a NULL node is a key that was not given: the
 * parser succeeds and the value stays unset. Any thread.
 */
#ifndef RIPSTOP_SPEC_VALUES_H
#define RIPSTOP_SPEC_VALUES_H

#include "base/yaml.h"
#include "spec/spec.h"

#define SPEC_OFF_WORDS "off|no|false|none"

/* Whether the node is one of the words between '|', in any letter case. */
bool spec_is_word(const struct yaml *node, const char *words);

/* Copies the node's key, which must be safe to use in paths, labels and drain reasons. */
int spec_parse_name(const struct yaml *node, char *name, size_t size, struct error *err);
int spec_parse_int(const struct yaml *node, int min, int max, int *value, struct error *err);
/* 1 or 0; UNKNOWN if the key was not given. */
int spec_parse_yes_no(const struct yaml *node, int *value, struct error *err);
/* "off", or a rate such as "120/h". */
int spec_parse_threshold(const struct yaml *node, struct spec_threshold *threshold,
			 struct error *err);
int spec_parse_pcie(const struct yaml *node, struct spec_pcie *pcie, struct error *err);
/* Call spec_versions_free() afterwards, also on failure. */
int spec_parse_versions(const struct yaml *node, struct spec_versions *versions, struct error *err);
void spec_versions_free(struct spec_versions *versions);

/* Whether a spec could ask for exactly this version. */
bool spec_is_exact_version(const char *text);

#endif
