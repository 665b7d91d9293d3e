/*
 * Records the agent's starts and stops, and the reboots between them. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_HISTORY_RUNS_H
#define RIPSTOP_AGENT_HISTORY_RUNS_H

#include "agent/recorder.h"
#include "judge/judge.h"

/* Start it as {0}. */
struct runs {
	bool started;	 /* this run's agent_started is recorded */
	bool unfinished; /* the stored run has no agent_stopped */
	char boot_id[sizeof((struct snapshot *)0)->boot_id];
	bool knows_spec;
	char spec[NAME_SIZE]; /* its digest, or "" for none */
};

struct run_news {
	bool rebooted, new_spec;
};

/* Fails only without memory. */
int runs_load(struct runs *runs, struct recorder *recorder);
/* Call it before each judgement. */
struct run_news runs_update(struct runs *runs, struct recorder *recorder,
			    const struct judge_input *input);
void runs_stop(struct runs *runs, struct recorder *recorder);

#endif
