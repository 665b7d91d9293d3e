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

enum { SPEC_MOST_GBPS = 12800, SPEC_LEAST_MTU = 68, SPEC_MOST_MTU = 65536 };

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
/* One glob or a list, for spec_globs_allow. `noun` and `example` are for messages. */
int spec_parse_globs(const struct yaml *node, const char *noun, const char *example,
		     struct strlist *globs, struct error *err);
/* Call spec_versions_free() afterwards, also on failure. */
int spec_parse_versions(const struct yaml *node, struct spec_versions *versions, struct error *err);
void spec_versions_free(struct spec_versions *versions);

/* One entry of `ports` or `ignore`, without ranges. */
int spec_selector_from_text(struct spec_selector *selector, const char *text, struct error *err);

/* For `spec learn`: whether the parsers above would accept a value that was read from the node. */
bool spec_is_exact_version(const char *text);
bool spec_is_exact_name(const char *text); /* as a glob, between double quotes */
bool spec_is_pcie_speed(double speed);
bool spec_is_pcie_width(int width);
bool spec_is_read_request(int64_t bytes);

/* How a spec spells a known link layer. */
const char *spec_link_layer_word(enum link_layer layer);
/* Appends the text, in quotes if a YAML reader could take it for anything but text. */
void spec_write_text(const char *text, struct buf *out);

#endif
