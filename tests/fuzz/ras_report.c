/* The reply of NCCL's RAS, whose port any process on the node may hold. */
#include <stdlib.h>
#include <string.h>

#include "run/ras.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *attempt = json_pack("{s:[{s:[{s:s, s:s}]}]}", "ranks", "groups", "source", "nccl",
				    "id", "0xabc");
	json_t *lines = ras_read_reply((const char *)data, size, attempt);

	for (size_t i = 0; i < json_array_size(lines); i++) {
		const char *line = json_string_value(json_array_get(lines, i));

		if (!line || !strstr(line, "communicator 0xabc,") || strpbrk(line, "\n\033"))
			abort();
	}
	json_decref(lines);
	json_decref(attempt);
	return 0;
}
