/* bulk_parse agrees with json_parse on every text. */
#include <stdlib.h>

#include "fleet/bulk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf text = {0};
	json_t *quick, *usual;

	buf_add(&text, data, size);
	quick = bulk_parse(buf_text(&text), text.len, NULL);
	usual = json_parse(buf_text(&text), text.len, NULL);
	if ((quick || usual) && !json_equal(quick, usual))
		abort();
	json_decref(quick);
	json_decref(usual);
	buf_free(&text);
	return 0;
}
