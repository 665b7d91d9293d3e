/* Randomness that spreads the work of many nodes over time. It is not for secrets. Any thread. */
#ifndef RIPSTOP_BASE_RANDOM_H
#define RIPSTOP_BASE_RANDOM_H

#include <stdint.h>

/* From 0 to `limit` - 1; or 0 if there is no such number. It never blocks. */
int64_t random_below(int64_t limit);

#endif
