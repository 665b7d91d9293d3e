/*
 * What a vendor asks for about a node's parts. ripstop-ticket(1) describes the JSON. Its inputs
 * may come from any release, or be malformed. Pure. Any thread.
 */
#ifndef RIPSTOP_TICKET_TICKET_H
#define RIPSTOP_TICKET_TICKET_H

#include "base/clock.h"
#include "base/json.h"

/* Without a subject or a start, a part is listed if it had a finding within this time. */
#define TICKET_RECENT (7 * DAY)

struct ticket_request {
	const char *subject; /* NULL for the parts with open or recent findings */
	int64_t since;	     /* leave out what had ended by then; 0 for nothing */
	int64_t wall;

	const json_t *history;	/* the reply of GET /v1/history, or NULL */
	const json_t *now;	/* that of GET /v1/verdict; NULL if no agent was asked */
	const json_t *faults;	/* the list of ticket/faults.h */
	int64_t journal_starts; /* 0 if it is not known */
};

/* Fails if the subject names no part. */
json_t *ticket_create(const struct ticket_request *request, struct error *err);
void ticket_text(struct buf *out, const json_t *ticket);

#endif
