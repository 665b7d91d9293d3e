/* Exponential backoff. Any thread. */
#ifndef RIPSTOP_ENFORCE_BACKOFF_H
#define RIPSTOP_ENFORCE_BACKOFF_H

#include "base/clock.h"

/* The next pause: one second at first, then twice the last, up to `longest`. */
static inline int64_t back_off(int64_t pause, int64_t longest)
{
	if (pause == 0)
		return SECOND;
	return pause * 2 < longest ? pause * 2 : longest;
}

#endif
