/* A port's counters, and what a change between two readings means. Any thread. */
#ifndef RIPSTOP_MODEL_COUNTER_H
#define RIPSTOP_MODEL_COUNTER_H

#include <stdbool.h>
#include <stdint.h>

enum { COUNTER_NAME_SIZE = 52 };

enum counter_source {
	FROM_COUNTERS,	  /* counters/ */
	FROM_LEGACY,	  /* counters_ext/, of old vendor stacks */
	FROM_HW_COUNTERS, /* hw_counters/ */
	FROM_ETHTOOL,	  /* the netdev's statistics; for a bond, the sum over its members */
};

struct counter {
	uint64_t value;
	double rate; /* per second, between the last two readings; negative if unknown */
	char name[COUNTER_NAME_SIZE];
	uint8_t source;
	bool known;
};

/* Whether it is stuck at the largest value that its width can hold. */
bool counter_saturated(const struct counter *counter);
/*
 * How much it has grown since it read `before`. False if that cannot be told: it is unknown, it
 * was saturated already, or it went back, as after a reset.
 */
bool counter_growth(const struct counter *counter, uint64_t before, uint64_t *growth);

#endif
