/* A partner's endpoint, as another node or a coordinator sends it. */
#include <stdlib.h>

#include "probe/endpoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *json = json_parse((const char *)data, size, NULL), *first, *second;
	struct probe_endpoint endpoint, again;

	if (probe_endpoint_from_json(&endpoint, json, NULL) == 0) {
		first = probe_endpoint_to_json(&endpoint);
		if (probe_endpoint_from_json(&again, first, NULL) < 0)
			abort();
		second = probe_endpoint_to_json(&again);
		/* A port is never its own partner. */
		if (!json_equal(first, second) || !probe_endpoints_apart(&endpoint, &again))
			abort();
		probe_endpoint_partition(&endpoint, &again);
		json_decref(first);
		json_decref(second);
	}
	json_decref(json);
	return 0;
}
