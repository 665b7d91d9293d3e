/* The half of the table that runs on a node. */
#include "source/source.h"

#define DECLARE(id, name) extern const struct source_output name##_output;
SOURCES(DECLARE)

#define ROW(id, name) {SOURCE_##id, #name, &name##_output},
const struct source sources[SOURCE_COUNT] = {SOURCES(ROW)};
