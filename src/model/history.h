/* The names and plain values of a node's history. docs/openapi.yaml has its JSON. Any thread. */
#ifndef RIPSTOP_MODEL_HISTORY_H
#define RIPSTOP_MODEL_HISTORY_H

#include "model/event.h"

#define EVENT_AGENT_STARTED "agent_started"
#define EVENT_AGENT_STOPPED "agent_stopped"
#define EVENT_NODE_REBOOTED "node_rebooted"
#define EVENT_PART_REPLACED "part_replaced"
#define EVENT_CLEAR_REQUESTED "clear_requested"

/* The values of "why" in finding_cleared, and in an outage that has ended. */
#define WHY_READING "reading"
#define WHY_REBOOT "reboot"
#define WHY_NEW_PART "new_part"
#define WHY_SPEC "spec"
#define WHY_CLEAR "clear"
#define WHY_EXPIRED "expired"
#define WHY_SUPERSEDED "superseded"

/* A cable or a GPU may be read only this long after its fault has cleared. */
#define NEW_PART_LAG (10 * MINUTE)

/* An outage that counts against a part which is still in the node. */
struct offence {
	char subject[SUBJECT_SIZE];
	char pci[PCI_SIZE];
	char serial[NAME_SIZE];
	char code[NAME_SIZE];
	int64_t start;	     /* wall clock */
	int64_t counts_from; /* until then it may still prove to be a switch's fault */
};

struct offences {
	struct offence *items; /* oldest first */
	size_t count;
};

struct subject_text {
	char text[SUBJECT_SIZE];
};

/* The subject of a finding's JSON or, if one port of a group is to blame, that port. */
struct subject_text finding_culprit(const json_t *finding);

/*
 * Whether a part_replaced gives the true reason for the "end" and "why" of a fault in its place. A
 * link is seen to be up before its cable is read, and a reboot before the GPUs are.
 */
bool ended_for_new_part(const json_t *fault, const json_t *replaced);
/*
 * Whether a fault of that port began after the swap, though before the new cable was read. A
 * latched finding did not, since its counters also hold what the old cable caused.
 */
bool began_with_new_cable(const char *code_name, int64_t start, const json_t *replaced);

/* Appends what follows an event's time in a listing: its kind, and what happened. */
void event_describe(struct buf *out, const json_t *event);
#define DESCRIBED_MEMBERS "kind", "severity", "code", "subject", "message", "why", "by"
/* Appends "after a reboot" or the like, for an object with "why" and "by"; or nothing. */
void event_describe_why(struct buf *out, const json_t *cleared);

#endif
