#include <stdlib.h>

#include "agent/probes/requests.h"
#include "model/probe_json.h"
#include "source/probe/findings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever is accepted must give a finding that can be stored and read back. */
static void check_conclusion(const struct probe_conclusion *conclusion)
{
	struct finding finding;
	json_t *json;

	if (!probe_finding(conclusion, &finding))
		return;
	json = finding_to_json(&finding);
	if (finding_from_json(&finding, json) < 0)
		abort();
	json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *json = json_parse((const char *)data, size, NULL);

	for (enum probe_route route = ROUTE_NODE; route <= ROUTE_CLOSE; route++) {
		struct probe_request *request =
			probe_request_parse(route, (const char *)data, size, NULL);

		for (size_t i = 0; request && route == ROUTE_CONCLUDE && i < request->count; i++)
			check_conclusion(&request->conclusions[i]);
		free(request);
	}
	probe_port_from_json(&(struct probe_port){0}, json, NULL);
	probe_path_from_json(&(struct probe_path){0}, json, NULL);
	json_decref(json);
	return 0;
}
