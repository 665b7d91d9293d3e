/* What the spec's `gpus` asks of each GPU, beyond their count and their PCIe links. Any thread. */
#ifndef RIPSTOP_SOURCE_GPU_SPEC_H
#define RIPSTOP_SOURCE_GPU_SPEC_H

#include "spec/spec.h"

/* The names of two counters in the spec's `counters`. The others are nvlink_counter_names. */
#define COUNTER_ECC_CORRECTED "gpu_ecc_corrected"
#define COUNTER_PCIE_REPLAYS "gpu_pcie_replays"

enum { GPU_LEAST_WATTS = 10, GPU_MOST_WATTS = 10000 };

struct gpu_spec {
	struct strlist models; /* globs; one of them must match */
	struct spec_versions driver;
	int nvlinks; /* that are up, at least */
	int ecc;
	double power_limit; /* W, at least */
};

/* For a NULL spec, no value is set. */
const struct gpu_spec *gpu_spec(const struct spec *spec);

#endif
