/* Whatever an nhc.conf is turned into must be a valid spec. */
#include <stdlib.h>

#include "nhc/import.h"
#include "spec/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf text = {0}, out = {0};
	struct strlist warnings = {0};
	struct error err;

	buf_add(&text, data, size);
	if (nhc_import(buf_text(&text), text.len, "nhc.conf", &out, &warnings, &err) == 0) {
		struct spec *spec = spec_parse(buf_text(&out), "imported", &err);

		if (!spec)
			abort();
		spec_destroy(spec);
	}
	strlist_free(&warnings);
	buf_free(&out);
	buf_free(&text);
	return 0;
}
