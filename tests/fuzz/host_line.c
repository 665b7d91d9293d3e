#include <stdlib.h>
#include <string.h>

#include "source/host/line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Also takes the input's first 15 bytes as the name of a process that crashes. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char crash[] = "[4321]: segfault at 0 ip 0000000000401000 sp 0 error 4";
	char *text = strndup((const char *)data, size), forged[15 + sizeof crash];
	struct host_line line;
	size_t len;

	if (!text)
		return 0;
	if (host_line_classify(text, &line) && line.kind <= HOST_DEAD_CONTROLLER && !line.device[0])
		abort();
	len = strnlen(text, 15);
	memcpy(forged, text, len);
	memcpy(forged + len, crash, sizeof crash);
	if (host_line_classify(forged, &line))
		abort();
	free(text);
	return 0;
}
