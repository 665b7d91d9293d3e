/*
 * A probe is not polled, so this source costs a sweep nothing. Its findings are held: judge/held.h.
 */
#include "source/source.h"

const struct source_reader probe_reader = {0};
const struct source_rules probe_rules = {0};
const struct source_output probe_output = {0};
