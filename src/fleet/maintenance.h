/* Starts, ends or shows maintenance on many nodes. Any thread. */
#ifndef RIPSTOP_FLEET_MAINTENANCE_H
#define RIPSTOP_FLEET_MAINTENANCE_H

#include "fleet/ask.h"
#include "fleet/outcomes.h"

/* With neither a duration nor `end`, nothing is changed. */
struct maintenance_order {
	const char *duration, *reason;
	bool end;
	bool drain;   /* also take the nodes out, and wait until they are empty */
	bool no_wait; /* but do not wait */
	/* prints the progress of the wait */
	void (*tell)(const char *format, ...) PRINTF_LIKE(1, 2);
};

/*
 * Returns how many nodes failed, cannot drain or could not store it; or -1. The caller frees
 * `outcomes`.
 */
int maintenance_run(const struct fleet *fleet, const struct maintenance_order *order,
		    struct outcomes *outcomes, struct error *err);

/* An agent's "maintenance" in one line. */
struct maintenance_text {
	char text[1024];
};
struct maintenance_text maintenance_remark(const json_t *maintenance);

#endif
