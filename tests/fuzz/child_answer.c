/* The answer of a helper process, from a pipe or from a capture. */
#include <stdlib.h>
#include <string.h>

#include "base/answer.h"

enum { LIMIT = 2048 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void expect_same(const struct answer *a, const struct answer *b)
{
	if (a->end != b->end || a->count != b->count || strcmp(a->why.text, b->why.text) != 0)
		abort();
	for (size_t i = 0; i < a->count; i++)
		if (a->parts[i].len != b->parts[i].len ||
		    memcmp(a->parts[i].data, b->parts[i].data, a->parts[i].len) != 0)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct answer whole = {0}, bytewise = {0}, replayed = {0};
	struct buf captured = {0};

	answer_parse(&whole, (const char *)data, size, LIMIT);
	for (size_t i = 0; i < size; i++)
		answer_parse(&bytewise, (const char *)data + i, 1, LIMIT);
	expect_same(&whole, &bytewise);
	answer_write(&whole, &captured);
	answer_parse(&replayed, buf_text(&captured), captured.len, SIZE_MAX);
	expect_same(&whole, &replayed);
	answer_free(&whole);
	answer_free(&bytewise);
	answer_free(&replayed);
	buf_free(&captured);
	return 0;
}
