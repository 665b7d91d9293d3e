/* Configuration space, vital product data and module EEPROMs. */
#include <assert.h>
#include <string.h>

#include "inventory/pci_config.h"
#include "source/rdma/read_eeprom.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	const uint8_t *data;
	size_t size;
};

static int64_t read_register(void *arg, unsigned offset)
{
	const struct input *input = arg;
	uint32_t value;

	assert(offset % 4 == 0);
	if (offset + 4 > input->size)
		return UNKNOWN;
	memcpy(&value, input->data + offset, sizeof value);
	return value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct capabilities found = config_capabilities(read_register, &(struct input){data, size});
	struct cable cable;
	struct vpd vpd;

	assert(found.max_read_request == UNKNOWN || found.max_read_request >= 128);
	vpd_parse(data, size, &vpd);
	eeprom_parse(data, size, &cable);
	assert(!strchr(vpd.serial, '\033') && !strchr(cable.vendor, '\033'));
	return 0;
}
