/* Judges the mounts that the spec names. */
#include "source/source.h"

const struct source_rules mounts_rules = {0};
