/* Finds common mistakes in hand-written YAML, for yaml_parse.c. Any thread. */
#ifndef RIPSTOP_BASE_YAML_MISTAKES_H
#define RIPSTOP_BASE_YAML_MISTAKES_H

#include <yaml.h>

#include "base/yaml.h"

/*
 * Corrects a new node if the intent is clear, and otherwise leaves a warning on it.
 * `source` is the whole file. Returns -1 if memory runs out.
 */
int yaml_review(struct yaml *node, const yaml_event_t *event, bool is_key, const char *source,
		size_t len);
/* Appends the likely cause of the parser's error to its message. */
void yaml_append_cause(const yaml_parser_t *parser, const char *source, size_t len,
		       struct error *err);

#endif
