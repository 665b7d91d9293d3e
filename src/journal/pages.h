/*
 * The reply of GET /v1/history, which `--state-dir` also makes without an
 * agent. Pure. One thread at a time for each value.
 */
#ifndef RIPSTOP_JOURNAL_PAGES_H
#define RIPSTOP_JOURNAL_PAGES_H

#include "journal/types.h"

/* The stored state that lists the machine and its parts as they were last seen. */
#define HARDWARE_KEY "hardware"

struct history_query {
	int64_t since; /* leaves out the outages that ended before this */
	bool brief;    /* leaves out the parts, and each outage's findings and repairs */
};

/* `hardware` may be NULL. The result shares values with both arguments. NULL without memory. */
json_t *page_of_history(const json_t *outages, const json_t *hardware,
			const struct history_query *query, int64_t wall);

#endif
