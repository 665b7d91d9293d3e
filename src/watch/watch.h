/*
 * One watch and its deadline: the agent's checked copy of a slot, which its process can fill with
 * anything. Pure. Times are on CLOCK_MONOTONIC. Any thread.
 */
#ifndef RIPSTOP_WATCH_WATCH_H
#define RIPSTOP_WATCH_WATCH_H

#include "base/clock.h"
#include "ripstop_wire.h"

enum watch_status { WATCH_RUNNING, WATCH_STALLED, WATCH_SUSPENDED };
#define WATCH_STATUSES (WATCH_SUSPENDED + 1)
extern const char *const watch_status_names[];
extern const char *const watch_range_names[];

struct watch {
	uint32_t generation; /* as in its slot; 0 where a slot holds no watch */
	uint32_t period, drops;
	enum ripstop_range range;
	enum watch_status status;
	bool report_only;
	char id[RIPSTOP_ID_MAX + 1];

	int64_t beat_ns; /* as in its slot; a change means a new beat */
	int64_t beat;
	int64_t allow;
	uint64_t step;
	int64_t read_at;
};

/* Fails if the slot holds no valid, running watch. */
int watch_adopt(struct watch *watch, const struct slot *slot, int64_t now);
/* Takes a new reading of its slot, and returns whether that shows a new beat. */
bool watch_read(struct watch *watch, const struct slot *slot, int64_t now);

/* period × (drops + 1) */
int64_t watch_window(uint32_t period, uint32_t drops);
/* Time before `awake_since`, while the process was suspended, does not count. */
int64_t watch_deadline(const struct watch *watch, int64_t awake_since);

#endif
