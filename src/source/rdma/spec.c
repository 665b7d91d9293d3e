#include "source/rdma/codes.h"
#include "source/source.h"

RDMA_CODES(CODE_DEFINE)
static const struct code *const codes[] = {RDMA_CODES(CODE_ENTRY) NULL};

const struct source_schema rdma_schema = {
	.name = "rdma",
	.codes = codes,
};
