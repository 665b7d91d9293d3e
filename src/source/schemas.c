/* The half of the table that every program may link, and the codes that it holds. */
#include <assert.h>

#include "base/text.h"
#include "source/source.h"

#define DECLARE(id, name) extern const struct source_schema name##_schema;
SOURCES(DECLARE)

#define ROW(id, name) &name##_schema,
const struct source_schema *const source_schemas[SOURCE_COUNT] = {SOURCES(ROW)};

/* Each source's list of codes, and after them the shared one. */
static const struct code *const *code_list(size_t index)
{
	return index < SOURCE_COUNT ? source_schemas[index]->codes : shared_codes;
}

const struct code *code_find(const char *name)
{
	for (size_t i = 0; i <= SOURCE_COUNT; i++)
		for (const struct code *const *code = code_list(i); *code; code++)
			if (text_equal((*code)->name, name))
				return *code;
	return NULL;
}

void code_list_names(const char *names[MOST_CODES + 1])
{
	size_t count = 0;

	for (size_t i = 0; i <= SOURCE_COUNT; i++)
		for (const struct code *const *code = code_list(i); *code; code++) {
			assert(count < MOST_CODES);
			names[count++] = (*code)->name;
		}
	names[count] = NULL;
}
