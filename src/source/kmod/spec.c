#include "source/kmod/codes.h"
#include "source/source.h"

KMOD_CODES(CODE_DEFINE)
static const struct code *const codes[] = {KMOD_CODES(CODE_ENTRY) NULL};

const struct source_schema kmod_schema = {
	.name = "kmod",
	.codes = codes,
};
