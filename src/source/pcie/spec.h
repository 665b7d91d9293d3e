/* The spec's `acs` and `gpus.pcie`. An adapter's `pcie` is part of its group. Any thread. */
#ifndef RIPSTOP_SOURCE_PCIE_SPEC_H
#define RIPSTOP_SOURCE_PCIE_SPEC_H

#include "spec/spec.h"

struct pcie_spec {
	struct spec_pcie gpu;
	int acs; /* whether ACS may redirect traffic between a GPU and its adapter, or UNKNOWN */
};

/* For a NULL spec, every value is UNKNOWN. */
const struct pcie_spec *pcie_spec(const struct spec *spec);

#endif
