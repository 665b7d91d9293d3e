/*
 * A source of facts: one folder under src/source that reads something about the node, judges it and
 * shows it. The reader, the judge, the spec and the renderers know sources only through this file.
 *
 * The interface has two halves, so that a program that only parses specs or findings links no
 * reader. The schema is what a source declares. The reader, rules and output run on a node.
 */
#ifndef RIPSTOP_SOURCE_SOURCE_H
#define RIPSTOP_SOURCE_SOURCE_H

#include "model/code.h"
#include "source/table.h"

#define SOURCE_ID(id, name) SOURCE_##id,
enum source_id { SOURCES(SOURCE_ID) SOURCE_COUNT };
#undef SOURCE_ID

/* NAME_schema, in the source's spec.c. Any thread. */
struct source_schema {
	const char *name;
	const struct code *const *codes; /* NULL-terminated */
};

extern const struct source_schema *const source_schemas[SOURCE_COUNT];

#endif
