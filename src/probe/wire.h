/*
 * What a session and its helpers say to each other: a request, then its reply, each one packet.
 * Both ends are the same file of the same program, so the structs go as they are.
 */
#ifndef RIPSTOP_PROBE_WIRE_H
#define RIPSTOP_PROBE_WIRE_H

#include <limits.h>

#include "model/probe.h"
#include "probe/endpoint.h"

/* Names a stand-in for libibverbs. With it set, a tree that is not live can be probed. */
#define PROBE_LIBRARY_VARIABLE "RIPSTOP_VERBS_LIBRARY"

enum wire_step { WIRE_OPEN, WIRE_CONNECT, WIRE_RUN, WIRE_CHECK };

struct wire_open {
	char tree[PATH_MAX]; /* of a simulated node, or "" */
	char device[NAME_SIZE];
	int number;
	int queue_pairs;
	int service_level, pkey, traffic_class;
	double max_loss;
	int64_t lifetime;
};

struct wire_request {
	enum wire_step step;
	struct wire_open open;
	struct probe_endpoint partner; /* for WIRE_CONNECT */
};

enum wire_status {
	WIRE_OK,
	WIRE_FAILED,	  /* the fabric did not carry the traffic */
	WIRE_UNSUPPORTED, /* this port, or this pair, cannot be tested, and that is no fault */
	WIRE_ERROR,	  /* the test could not be made, which says nothing about the fabric */
};

struct wire_reply {
	enum wire_status status;
	struct error why;		/* unless WIRE_OK */
	struct probe_endpoint endpoint; /* for WIRE_OPEN */

	/* For WIRE_RUN. The last two are UNKNOWN if they were not measured. */
	bool answered; /* a ping of any size came back */
	int pings, lost;
	double latency_us, gbps;
};

/* Sets the reply's status and reason, and returns -1. */
int reply_set(struct wire_reply *reply, enum wire_status status, const char *format, ...)
	PRINTF_LIKE(3, 4);

#endif
