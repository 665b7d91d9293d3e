/* Evidence comes from other machines: whatever it holds, it gets an explanation. */
#include <stdlib.h>

#include "explain/explain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *nodes = json_parse((const char *)data, size, NULL);
	json_t *explanation = explain_job("42", nodes, NULL);
	struct buf text = {0};

	explain_text(explanation, &text);
	/*
	 * Stacks and exceptions are the job's own text, and must not reach a terminal as controls.
	 */
	for (size_t i = 0; i < text.len; i++)
		if ((unsigned char)text.data[i] < ' ' && text.data[i] != '\n')
			abort();
	buf_free(&text);
	json_decref(explanation);
	json_decref(nodes);
	return 0;
}
