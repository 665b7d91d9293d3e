#include "inventory/pci_config.h"

#include <linux/pci_regs.h>
#include <string.h>

#include "reader/values.h"

enum { ABSENT = 0, ALL_ONES = 0xffffffff };

/* Both finders return the capability's offset, ABSENT or UNKNOWN. */
static int find_capability(config_read_fn *get, void *arg, unsigned id)
{
	int64_t status = get(arg, PCI_COMMAND), next = get(arg, PCI_CAPABILITY_LIST);

	if (status == UNKNOWN || status == ALL_ONES)
		return UNKNOWN;
	if (!(status >> 16 & PCI_STATUS_CAP_LIST))
		return ABSENT;
	for (int room = (PCI_CFG_SPACE_SIZE - CONFIG_HEADER_SIZE) / 4; next != UNKNOWN; room--) {
		unsigned at = next & 0xfc;
		int64_t header = at >= CONFIG_HEADER_SIZE ? get(arg, at) : UNKNOWN;

		if (!at)
			return ABSENT;
		if (header == UNKNOWN || !room)
			break;
		if ((header & 0xff) == id)
			return (int)at;
		next = header >> 8;
	}
	return UNKNOWN;
}

static int find_extended(config_read_fn *get, void *arg, unsigned id)
{
	unsigned at = PCI_CFG_SPACE_SIZE;

	for (int room = (CONFIG_SIZE - PCI_CFG_SPACE_SIZE) / 8; room; room--) {
		int64_t header = at >= PCI_CFG_SPACE_SIZE ? get(arg, at) : UNKNOWN;

		if (header == UNKNOWN || header == ALL_ONES)
			break;
		if (PCI_EXT_CAP_ID(header) == id)
			return (int)at;
		if (!(at = PCI_EXT_CAP_NEXT(header)))
			return ABSENT;
	}
	return UNKNOWN;
}

/* ATS and ACS both keep their control register at offset 6. */
static int is_switched_on(config_read_fn *get, void *arg, unsigned id, unsigned bits)
{
	int at = find_extended(get, arg, id);
	int64_t value = at > 0 ? get(arg, (unsigned)at + 4) : at;

	return value == UNKNOWN ? UNKNOWN : (value >> 16 & bits) != 0;
}

struct capabilities config_capabilities(config_read_fn *get, void *arg)
{
	struct capabilities found = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
	int express = find_capability(get, arg, PCI_CAP_ID_EXP);
	int64_t header, control;

	if (express == ABSENT) {
		found.ats = found.acs_redirect = 0;
		return found;
	}
	header = express > 0 ? get(arg, (unsigned)express) : UNKNOWN;
	control = express > 0 ? get(arg, (unsigned)express + PCI_EXP_DEVCTL) : UNKNOWN;
	if (header != UNKNOWN)
		found.port_type = (int)(header >> 16 & PCI_EXP_FLAGS_TYPE) >> 4;
	if (control != UNKNOWN)
		found.max_read_request = 128 << ((control & PCI_EXP_DEVCTL_READRQ) >> 12);
	found.ats = is_switched_on(get, arg, PCI_EXT_CAP_ID_ATS, PCI_ATS_CTRL_ENABLE);
	found.acs_redirect = is_switched_on(get, arg, PCI_EXT_CAP_ID_ACS, PCI_ACS_RR | PCI_ACS_CR);
	return found;
}

static void read_keywords(const uint8_t *data, size_t len, struct vpd *vpd)
{
	for (size_t at = 0; at + 3 <= len && at + 3 + data[at + 2] <= len;
	     at += 3U + data[at + 2]) {
		const char *value = (const char *)data + at + 3;

		if (memcmp(data + at, "SN", 2) == 0)
			value_text(value, data[at + 2], vpd->serial, sizeof vpd->serial);
		else if (memcmp(data + at, "PN", 2) == 0)
			value_text(value, data[at + 2], vpd->part, sizeof vpd->part);
	}
}

void vpd_parse(const uint8_t *data, size_t len, struct vpd *vpd)
{
	enum { LARGE = 0x80, READ_ONLY = 0x90 };
	static const char mark[] = "SMDL=SW_MNG";

	*vpd = (struct vpd){.management = len && memmem(data, len, mark, sizeof mark - 1)};
	for (size_t at = 0, size; at + 3 <= len && data[at] & LARGE; at += 3 + size) {
		size = data[at + 1] | (size_t)data[at + 2] << 8;
		if (data[at] == READ_ONLY)
			read_keywords(data + at + 3, size < len - at - 3 ? size : len - at - 3,
				      vpd);
	}
}

const char *pci_path_cut(char *path)
{
	char *last = NULL;
	size_t len;

	for (char *at = path; *at; at += len + (at[len] == '/')) {
		len = strcspn(at, "/");
		if (value_is_pci_address(at, len))
			last = at;
	}
	if (last)
		last[strcspn(last, "/")] = '\0';
	return last;
}
