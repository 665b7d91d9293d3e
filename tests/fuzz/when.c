/* Any text is a time or has a message, and a time reads back as it is printed. */
#include <stdlib.h>
#include <string.h>

#include "base/when.h"

#define NOW INT64_C(1798705800000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct error err = {""};
	int64_t wall, again;

	if (!text)
		return 0;
	if (when_parse(text, NOW, size % 2 ? NOW - DAY : 0, &wall, &err) < 0) {
		if (!err.text[0])
			abort();
	} else if (wall >= 0 && wall < 2 * NOW &&
		   (when_parse(clock_format(wall).text, NOW, 0, &again, NULL) < 0 ||
		    again != wall)) {
		abort();
	}
	free(text);
	return 0;
}
