#include "source/pcie/codes.h"
#include "source/source.h"

PCIE_CODES(CODE_DEFINE)
static const struct code *const codes[] = {PCIE_CODES(CODE_ENTRY) NULL};

const struct source_schema pcie_schema = {
	.name = "pcie",
	.codes = codes,
};
