/* Whatever gpud's body is turned into must be a valid spec. */
#include <stdlib.h>

#include "spec/layers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf text = {0};
	struct error err;

	if (spec_from_gpud((const char *)data, size, NULL, &text, &err) > 0) {
		struct spec *spec = spec_parse(buf_text(&text), "pushed", &err);

		if (!spec)
			abort();
		spec_destroy(spec);
	}
	buf_free(&text);
	return 0;
}
