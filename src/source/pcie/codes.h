/* The codes of findings about PCIe links and settings. */
#ifndef RIPSTOP_SOURCE_PCIE_CODES_H
#define RIPSTOP_SOURCE_PCIE_CODES_H

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define PCIE_CODES(X)                                                                             \
	X(pcie_width, CRITICAL, RESEAT, 140, CODE_OF_PCIE | CODE_IN_FORMAT_1, ACTION_RESEAT_CARD, \
	  "lost PCIe lanes")                                                                      \
	X(pcie_read_request, WARNING, CONFIGURE, 170, CODE_OF_PCIE | CODE_IN_FORMAT_1,            \
	  "Set MaxReadReq at boot, with setpci or in the BIOS.", NULL)                            \
	X(pcie_ats, WARNING, CONFIGURE, 180, CODE_OF_PCIE | CODE_IN_FORMAT_1,                     \
	  "Set ATS in the adapter's firmware or the IOMMU, and reboot.", NULL)                    \
	X(pcie_acs, WARNING, CONFIGURE, 190, CODE_OF_PCIE | CODE_IN_FORMAT_1,                     \
	  "Turn ACS off for this bridge, in the BIOS or with setpci.", NULL)

PCIE_CODES(CODE_DECLARE)

#endif
