/* A PCI function's binary files: configuration space and vital product data. Any thread. */
#ifndef RIPSTOP_INVENTORY_PCI_CONFIG_H
#define RIPSTOP_INVENTORY_PCI_CONFIG_H

#include "model/snapshot.h"

enum { CONFIG_SIZE = 4096, CONFIG_HEADER_SIZE = 64, VPD_LIMIT = 4096 };
enum { PORT_TYPE_ROOT = 4, PORT_TYPE_DOWNSTREAM = 6 };

/* The 32-bit register at an aligned offset, or UNKNOWN. */
typedef int64_t config_read_fn(void *arg, unsigned offset);

struct capabilities {
	int port_type, max_read_request, ats, acs_redirect;
};

/* Walks both lists. What lies past a break or a loop in one is UNKNOWN. */
struct capabilities config_capabilities(config_read_fn *get, void *arg);

struct vpd {
	char serial[NAME_SIZE], part[NAME_SIZE];
	bool management;
};

void vpd_parse(const uint8_t *data, size_t len, struct vpd *vpd);

/* Cuts a real path after its last PCI function, and returns that address; NULL if it has none. */
const char *pci_path_cut(char *path);

#endif
