/* What the scanner takes, jansson takes too. */
#include "base/json_scan.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	const char *end = text ? json_scan(text) : NULL;
	json_t *value = end ? json_loadb(text, (size_t)(end - text), JSON_DECODE_ANY, NULL) : NULL;

	if (end && !value)
		abort();
	if (text)
		json_decref(json_scan_members(text, TEXTS("a", "b")));
	json_decref(value);
	free(text);
	return 0;
}
