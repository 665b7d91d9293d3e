/* The table of lines in a Python code object, which may be freed while it is read. */
#include <stdlib.h>

#include "plugins/torch/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int64_t instruction = 0; instruction <= 4096; instruction = 2 * instruction + 1) {
		lines_find(data, size, instruction);
		lines_find_3_10(data, size, instruction);
	}
	/* A frame that has not begun is at its code's first line. */
	if (lines_find(data, size, -1) || lines_find_3_10(data, size, -1))
		abort();
	return 0;
}
