#include "source/source.h"

static const struct code *const codes[] = {NULL};

const struct source_schema gpu_schema = {
	.name = "gpu",
	.codes = codes,
};
