/*
 * Coordinates a probe between nodes: it opens a session on each agent, carries their endpoints to
 * each other, plays the plan's rounds and closes the sessions. It blocks. Any thread.
 */
#ifndef RIPSTOP_FLEET_PROBE_H
#define RIPSTOP_FLEET_PROBE_H

#include "fleet/ask.h"
#include "model/finding.h"
#include "pairing/plan.h"
#include "source/probe/conclusion.h"

struct probe_order {
	bool force;		     /* take ports that jobs are using */
	bool conclude;		     /* have each agent raise and clear its findings */
	int64_t limit;		     /* the life of the sessions, from 1 s to 1 h */
	const struct strlist *ports; /* only these ports of each node; or NULL */
	const atomic_bool *cancel;   /* or NULL */
};

struct probed_port {
	struct probe_port port; /* as its agent offered it */
	bool optional;		/* that it is skipped leaves no doubt about its node */
	char *endpoint;		/* JSON; NULL if it is skipped */
	struct probe_conclusion conclusion;
};

struct probed_node {
	struct probed_port *ports;
	size_t port_count;
	size_t first_port;		    /* the plan's index of ports[0] */
	bool refused;			    /* it is known to have opened no session */
	char failure[PROBE_REASON_SIZE];    /* why it took no part, or dropped out; or "" */
	char unrecorded[PROBE_REASON_SIZE]; /* why its agent did not take the result; or "" */
	struct findings findings;	    /* of this probe */
};

struct fleet_probe {
	const struct targets *targets;
	struct probed_node *nodes; /* one for each target */
	size_t *owners;		   /* for each port of the plan, the index of its node */
	struct probe_plan *plan;
	bool timed_out;
};

/*
 * A node that fails does not make this call fail. The fleet's timeout is added to the time that an
 * agent may spend on a step. When cancelled, it concludes nothing, gives each agent 2 s to close,
 * and fails with ECANCELED. The fleet must outlive the result.
 */
struct fleet_probe *fleet_probe_run(const struct fleet *fleet, const struct probe_order *order,
				    struct error *err);
void fleet_probe_destroy(struct fleet_probe *probe);

#endif
