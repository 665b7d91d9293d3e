#include "source/report/codes.h"
#include "source/source.h"

REPORT_CODES(CODE_DEFINE)
static const struct code *const codes[] = {REPORT_CODES(CODE_ENTRY) NULL};

const struct source_schema report_schema = {
	.name = "report",
	.codes = codes,
};
