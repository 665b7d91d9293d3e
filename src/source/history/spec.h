/* The spec's `repeat`. Any thread. */
#ifndef RIPSTOP_SOURCE_HISTORY_SPEC_H
#define RIPSTOP_SOURCE_HISTORY_SPEC_H

#include <stdint.h>

struct repeat_spec {
	int count; /* 0 if the rule is off */
	int64_t within;
};

#endif
