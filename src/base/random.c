#include "base/random.h"

#include <sys/random.h>

#include "base/clock.h"

int64_t random_below(int64_t limit)
{
	/* Early in a boot the kernel has no randomness to give, and the clock will do. */
	uint64_t random = (uint64_t)clock_us(CLOCK_MONOTONIC);

	(void)!getrandom(&random, sizeof random, GRND_NONBLOCK);
	return limit > 0 ? (int64_t)(random % (uint64_t)limit) : 0;
}
