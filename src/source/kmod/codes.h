/* The codes of findings about kernel modules. */
#ifndef RIPSTOP_SOURCE_KMOD_CODES_H
#define RIPSTOP_SOURCE_KMOD_CODES_H

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define KMOD_CODES(X)                                                                   \
	X(module_missing, CRITICAL, CONFIGURE, 200, CODE_NEEDS_SPEC | CODE_IN_FORMAT_1, \
	  "Load it with modprobe, and have it loaded at boot.", NULL)                   \
	X(module_version, WARNING, CONFIGURE, 210, CODE_NEEDS_SPEC | CODE_IN_FORMAT_1,  \
	  "Install an allowed version, and reload the module.", NULL)

KMOD_CODES(CODE_DECLARE)

#endif
