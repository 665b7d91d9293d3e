/* No stored record, and no event after it, breaks the history. The input is [record, event...]. */
#include "journal/outages.h"

#include <stdlib.h>

#include "agent/history/offences.h"
#include "journal/pages.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *input = json_loadb((const char *)data, size, 0, NULL);
	json_t *record = outages_adopt(json_deep_copy(json_array_get(input, 0)));
	struct offences offences = {0};

	for (size_t i = 1; i < json_array_size(input); i++)
		outages_apply(record, json_array_get(input, i));
	offences_find(&offences, record, record);
	outages_reconcile(record, &(struct judgement){0}, DAY);
	json_decref(page_of_history(record, record, &(struct history_query){0}, DAY));
	free(offences.items);
	json_decref(record);
	json_decref(input);
	return 0;
}
