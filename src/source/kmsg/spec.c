#include "source/kmsg/codes.h"
#include "source/source.h"

KMSG_CODES(CODE_DEFINE)
static const struct code *const codes[] = {KMSG_CODES(CODE_ENTRY) NULL};

const struct source_schema kmsg_schema = {
	.name = "kmsg",
	.codes = codes,
};
