/* Reads the journals of many agents, page by page. It blocks. Any thread, one at a time. */
#ifndef RIPSTOP_FLEET_JOURNALS_H
#define RIPSTOP_FLEET_JOURNALS_H

#include "fleet/coverage.h"
#include "fleet/page_scan.h"
#include "model/event_filter.h"

struct journal_reading {
	struct event_filter filter; /* its times are on our clock */
	struct coverage *coverage;  /* one for each target; it is filled in */
	bool only_first_release;    /* asks only the nodes whose coverage says so already */
	/*
	 * Gets each event that passes, in the order of its node's journal and with its node's time.
	 * It may change the event's members, and keep a reference. Failing ends the reading.
	 */
	int (*take)(void *arg, size_t node, json_t *event, struct error *err);
	/* If set, it may get a plain event of a node with a good clock, in place of `take`. */
	int (*take_text)(void *arg, size_t node, const struct event_text *event, struct error *err);
	void *arg;
};

/* A node that fails says so in its coverage. What it gave before then has been taken. */
int journals_read(const struct fleet *fleet, const struct journal_reading *reading,
		  struct error *err);

#endif
