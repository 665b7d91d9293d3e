/* The codes of findings about a node's past. */
#ifndef RIPSTOP_SOURCE_HISTORY_CODES_H
#define RIPSTOP_SOURCE_HISTORY_CODES_H

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define HISTORY_CODES(X)                                        \
	X(repeat_offender, WARNING, REPLACE, 350, CODE_LATCHED, \
	  "Replace the part; ripstop ticket prints what its vendor asks for.", NULL)

HISTORY_CODES(CODE_DECLARE)

#endif
