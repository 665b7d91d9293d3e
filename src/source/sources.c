/* The half of the table that runs on a node. */
#include "source/source.h"

#define DECLARE(id, name)                                \
	extern const struct source_reader name##_reader; \
	extern const struct source_rules name##_rules;   \
	extern const struct source_output name##_output;
SOURCES(DECLARE)

_Static_assert((int)SOURCE_COUNT <= MOST_SOURCES, "the snapshot has a reading for each source");

#define ROW(id, name)                                                          \
	{SOURCE_##id, #name, .reader = &name##_reader, .rules = &name##_rules, \
	 .output = &name##_output},
const struct source sources[SOURCE_COUNT] = {SOURCES(ROW)};
