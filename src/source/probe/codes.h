/* The codes of findings from a probe with real traffic. */
#ifndef RIPSTOP_SOURCE_PROBE_CODES_H
#define RIPSTOP_SOURCE_PROBE_CODES_H

#include <stdbool.h>

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define PROBE_CODES(X)                                                                        \
	X(probe_failed, CRITICAL, RESEAT, 224,                                                \
	  CODE_LATCHED | CODE_FROM_SWITCH | CODE_CUTS_TRAFFIC,                                \
	  "Clean, reseat or replace the cable, then check the switch port and its MTU.",      \
	  "failed a probe")                                                                   \
	X(probe_slow, CRITICAL, RESEAT, 226, CODE_LATCHED | CODE_FROM_SWITCH,                 \
	  "Check the card's PCIe link and the switch port's limits; then replace the cable.", \
	  "was slow in a probe")

PROBE_CODES(CODE_DECLARE)

static inline bool code_is_probe(const struct code *code)
{
	return code == &code_probe_failed || code == &code_probe_slow;
}

#endif
