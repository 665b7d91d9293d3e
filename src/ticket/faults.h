/*
 * A fault is one finding from when it was raised until it cleared, with the kernel's lines that it
 * quoted and the repairs that were tried meanwhile. This module puts a node's faults together.
 * Call its functions in the order below. Each returns -1 without memory. One thread at a time.
 */
#ifndef RIPSTOP_TICKET_FAULTS_H
#define RIPSTOP_TICKET_FAULTS_H

#include "base/json.h"

/* Start it as {0}. */
struct faults {
	json_t *list; /* oldest first */
	json_t *open; /* those of the list that have not cleared, by code and subject */
};

/* Takes what the record of outages knows of the time before the journal's start. */
int faults_add_outages(struct faults *faults, const json_t *outages, int64_t journal_starts);
/* Takes each event, oldest first. One about a job leaves no trace. */
int faults_add_event(struct faults *faults, const json_t *event);
/* The members of an event that it uses. */
#define FAULT_MEMBERS                                                                       \
	"time", "kind", "job", "code", "severity", "subject", "message", "observed", "xid", \
		"repair", "affects", "pci", "device", "serial", "uuid", "cable", "far_end", \
		"since", "why", "by", "part", "previous_serial", "in_place_after"
/* Takes the findings that are open now. Any other fault is over, though its end may be unknown. */
int faults_finish(struct faults *faults, const json_t *open_findings);
void faults_free(struct faults *faults);

#endif
