/* The half of the table that runs on a node. */
#include "source/source.h"

#define DECLARE(id, name) extern const struct source_output name##_output;
SOURCES(DECLARE)
#define DECLARE_READER(id, name) extern const struct source_reader name##_reader;
SOURCES(DECLARE_READER)

_Static_assert((int)SOURCE_COUNT <= MOST_SOURCES, "the snapshot has a reading for each source");

#define ROW(id, name) {SOURCE_##id, #name, &name##_output, &name##_reader},
const struct source sources[SOURCE_COUNT] = {SOURCES(ROW)};
