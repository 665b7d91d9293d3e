/*
 * One entry of `alarms.to`, and the delivery of its notices. Each has a worker of its own, so that
 * one that is down delays no other. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_ALARMS_RECEIVER_H
#define RIPSTOP_AGENT_ALARMS_RECEIVER_H

#include "agent/part.h"
#include "alarm/endpoint.h"
#include "alarm/outbox.h"

enum receiver_kind { RECEIVER_ALERTMANAGER, RECEIVER_WEBHOOK };
extern const char *const receiver_kinds[];

/* The worker's, while a delivery runs. */
struct delivery {
	struct strlist bodies;
	size_t settled, refused; /* what is refused for good is settled too */
	int64_t retry_after;
	struct error failure, refusal;
};

struct receiver {
	enum receiver_kind kind;
	struct endpoint endpoint;
	struct buf url;
	char key[20]; /* stands for it in the journal, which must not hold its URL */
	struct outbox outbox;
	struct delivery delivery;
	uint64_t sent, failures;
	struct error trouble; /* why the last delivery failed; empty if it did not */

	void (*delivered)(void *arg, bool progress);
	void *arg;
};

/* For a zeroed receiver, which must then stay where it is. Close it after a failure too. */
int receiver_open(struct receiver *receiver, const struct yaml *entry, struct error *err);
void receiver_close(struct receiver *receiver);

void receiver_add(struct receiver *receiver, const json_t *notices);
/* Starts a delivery if one is due. Alertmanager is to keep what fires active for `lifetime`. */
void receiver_deliver(struct receiver *receiver, struct agent *agent, int64_t lifetime,
		      struct instant now);

#endif
