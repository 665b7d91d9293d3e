/*
 * One entry of `alarms.to`: an Alertmanager or a webhook, with the notices that it has not accepted
 * yet. A delivery has three steps, so that a program with an event loop can move the one that
 * blocks to a worker: receiver_begin, receiver_send and receiver_finish.
 *
 * One thread owns a receiver. Only receiver_send may run on another, and the owner may go on adding
 * notices meanwhile.
 */
#ifndef RIPSTOP_ALARM_RECEIVER_H
#define RIPSTOP_ALARM_RECEIVER_H

#include "alarm/endpoint.h"
#include "alarm/outbox.h"
#include "base/strlist.h"

enum receiver_kind { RECEIVER_ALERTMANAGER, RECEIVER_WEBHOOK };
extern const char *const receiver_kinds[];

/* What receiver_send works on. */
struct delivery {
	struct strlist bodies;
	size_t settled; /* notices that need no retry: those accepted, and those refused */
	size_t refused;
	int64_t retry_after;
	struct error failure, refusal;
};

struct receiver {
	enum receiver_kind kind;
	struct endpoint endpoint;
	struct buf url;
	char key[20]; /* identifies it in stored state, since its URL may hold a secret */
	struct outbox outbox;
	struct delivery delivery;
	uint64_t sent, failures;
	struct error last_error; /* why the last delivery failed; empty if it did not */
	void *owner;		 /* for the caller's use */
};

/*
 * Takes a zeroed receiver. Close it after a failure too. An Alertmanager's URL gets the path
 * /api/v2/alerts, unless it contains the text `complete_if`.
 */
int receiver_open(struct receiver *receiver, const struct yaml *entry, const char *complete_if,
		  struct error *err);
void receiver_close(struct receiver *receiver);
/* Queues a list of notices. Quiet ones are queued for Alertmanager only. */
void receiver_add(struct receiver *receiver, const json_t *notices);

/*
 * Prepares the oldest notices for sending. False if none waits, or a delivery is running. It is up
 * to the caller to wait for `outbox.retry_at`. Alertmanager keeps firing alarms until `expires`.
 */
bool receiver_begin(struct receiver *receiver, int64_t expires);
/* Sends them in order, up to the first failure. It blocks. */
void receiver_send(struct receiver *receiver, const atomic_bool *cancel);
/* Logs the outcome, and removes the settled notices. Returns whether there were any. */
bool receiver_finish(struct receiver *receiver);

#endif
