#include "model/counter.h"

#include "base/array.h"
#include "base/text.h"

static const struct {
	const char *name;
	unsigned bits;
} narrow[] = {
	{"local_link_integrity_errors", 4},
	{"excessive_buffer_overrun_errors", 4},
	{"link_downed", 8},
	{"link_error_recovery", 8},
	{"port_xmit_constraint_errors", 8},
	{"port_rcv_constraint_errors", 8},
	{"symbol_error", 16},
	{"port_rcv_errors", 16},
	{"port_rcv_remote_physical_errors", 16},
	{"port_rcv_switch_relay_errors", 16},
	{"port_xmit_discards", 16},
	{"VL15_dropped", 16},
	{"port_xmit_wait", 32},
	/*
	 * These are 32 bits wide on an adapter without extended counters. A 64-bit counter almost
	 * never has exactly this value.
	 */
	{"port_rcv_data", 32},
	{"port_xmit_data", 32},
	{"port_rcv_packets", 32},
	{"port_xmit_packets", 32},
};

static bool at_maximum(const struct counter *counter, uint64_t value)
{
	/* Every maximum has all of its bits set, so most values need no search of the table. */
	if (counter->source != FROM_COUNTERS || !value || (value & (value + 1)))
		return false;
	for (size_t i = 0; i < COUNT(narrow); i++)
		if (text_equal(narrow[i].name, counter->name))
			return value == (UINT64_C(1) << narrow[i].bits) - 1;
	return false;
}

bool counter_saturated(const struct counter *counter)
{
	return counter->known && at_maximum(counter, counter->value);
}

bool counter_growth(const struct counter *counter, uint64_t before, uint64_t *growth)
{
	/*
	 * A 32-bit counter that wrapped looks the same as a counter that was reset. Losing one
	 * interval is better than reporting a false jump of up to four billion.
	 */
	if (!counter->known || counter->value < before || at_maximum(counter, before))
		return false;
	*growth = counter->value - before;
	return true;
}
