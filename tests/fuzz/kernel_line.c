#include <stdlib.h>
#include <string.h>

#include "source/kmsg/line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct kernel_line line;

	if (text && kernel_line_classify(text, &line) && line.kind == LINE_FAULT &&
	    (!line.address[0] || !line.meaning[0] || line.repair == REPAIR_CONFIGURE))
		abort();
	free(text);
	return 0;
}
