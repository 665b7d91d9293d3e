#include "watch/watch.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define LONGEST_WINDOW (3650 * DAY)
/* A process may be preempted between reading the clock and storing the time. */
#define STORE_DELAY SECOND

const char *const watch_status_names[] = {"running", "stalled", "suspended", NULL};
const char *const watch_range_names[] = {"job", "process", "node", NULL};

int watch_adopt(struct watch *watch, const struct slot *slot, int64_t now)
{
	if (!slot_is_running(slot->generation) || !slot->period_ms ||
	    slot->range > RIPSTOP_RANGE_NODE)
		return -1;
	*watch = (struct watch){
		.generation = slot->generation,
		.period = slot->period_ms,
		.drops = slot->drops,
		.range = (enum ripstop_range)slot->range,
		.beat_ns = ~slot->beat_ns,
	};
	memcpy(watch->id, slot->id, RIPSTOP_ID_MAX);
	text_clean(watch->id);
	watch_read(watch, slot, now);
	return 0;
}

bool watch_read(struct watch *watch, const struct slot *slot, int64_t now)
{
	bool has_beaten = slot->beat_ns != watch->beat_ns;
	int64_t claimed = slot->beat_ns / 1000000;

	/*
	 * A new beat must have come between the last reading and this one. A time outside that span
	 * is a torn read, junk, or from another time namespace. Using `now` for it cannot cause a
	 * false alert.
	 */
	if (has_beaten)
		watch->beat = claimed >= MAX(watch->read_at - STORE_DELAY, 0) && claimed <= now
				      ? claimed
				      : now;
	watch->beat_ns = slot->beat_ns;
	watch->allow = slot->allow_ms;
	watch->step = slot->step;
	watch->report_only = slot->report_only;
	watch->read_at = now;
	return has_beaten;
}

int64_t watch_window(uint32_t period, uint32_t drops)
{
	uint64_t window = period * ((uint64_t)drops + 1);

	return (int64_t)MIN(window, (uint64_t)LONGEST_WINDOW);
}

int64_t watch_deadline(const struct watch *watch, int64_t awake_since)
{
	return MAX(watch->beat, awake_since) +
	       MAX(watch_window(watch->period, watch->drops), watch->allow);
}
