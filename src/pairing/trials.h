/* The record of a probe, which plan.c writes and blame.c reads. Any thread, one at a time. */
#ifndef RIPSTOP_PAIRING_TRIALS_H
#define RIPSTOP_PAIRING_TRIALS_H

#include "base/text.h"
#include "model/probe.h"

enum { SURVEY_ROUNDS = 7, RETRY_ROUNDS = 3, PROBE_MAX_ROUNDS = SURVEY_ROUNDS + RETRY_ROUNDS };

/* In the order in which one direction's result overrides the other's. */
enum trial_result {
	TRIAL_NONE,
	TRIAL_PASSED,
	TRIAL_NOT_TESTED,
	TRIAL_SILENT, /* nothing arrived */
	TRIAL_LOSSY,  /* it failed, though there is a path */
};

/* One round of one port: the worse of the two directions. Both ends hold the same values. */
struct trial {
	enum trial_result result;
	size_t partner;
	double loss, gbps;
	size_t path; /* the index of the path that gave `result` */
};

/* Ports that may be paired with each other. */
struct pool {
	const size_t *ports;
	size_t count;
};

struct trials {
	struct probe_port *ports;
	size_t port_count;
	struct pool *pools;
	size_t pool_count;
	struct probe_path *paths;
	size_t path_count;
	struct trial (*of)[PROBE_MAX_ROUNDS]; /* by port, then round */
	size_t rounds;
	bool may_lack_paths; /* pools span rails, and the spec does not say that those are joined */
};

static inline bool trial_failed(const struct trial *trial)
{
	return trial->result >= TRIAL_SILENT;
}

/* False if it is not known. */
static inline bool trials_share_switch(const struct trials *trials, size_t a, size_t b)
{
	const char *id = trials->ports[a].far_end.id;

	return id[0] && text_equal(id, trials->ports[b].far_end.id);
}

#endif
