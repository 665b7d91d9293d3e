/* The codes of findings about what other tools report. */
#ifndef RIPSTOP_SOURCE_REPORT_CODES_H
#define RIPSTOP_SOURCE_REPORT_CODES_H

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define REPORT_CODES(X)                                                       \
	X(reported, WARNING, CONFIGURE, 300, CODE_LATCHED | CODE_IN_FORMAT_1, \
	  "See the tool that reported it.", NULL)

REPORT_CODES(CODE_DECLARE)

#endif
