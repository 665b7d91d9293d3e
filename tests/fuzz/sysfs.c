/* The kernel's text formats: sysfs values, cgroups and log records. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "reader/values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), name[NAME_SIZE], guid[GUID_SIZE];
	struct kernel_record record;
	const char *at = text;
	uint64_t number;

	if (value_text((const char *)data, size, name, sizeof name))
		assert(!strpbrk(name, "\033\n"));
	value_counter((const char *)data, size, &number);
	value_state(text, name, sizeof name);
	assert(value_rate(text) < 1e6 && value_link_speed(text) != 0);
	value_guid(text, guid);
	value_gid_is_routable(text);
	value_is_pci_address(text, strlen(text));
	value_aer_total(text);
	value_job(text, name, sizeof name);
	if (value_kernel_record(text, &record))
		assert(!strpbrk(record.text, "\033\n"));
	while (value_next_pair(&at, name, sizeof name, &number))
		assert(name[0]);
	free(text);
	return 0;
}
