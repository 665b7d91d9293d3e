/*
 * Makes the events of findings, with the circumstances in which each was raised or cleared. Pure.
 * Any thread.
 */
#ifndef RIPSTOP_AGENT_HISTORY_CAUSES_H
#define RIPSTOP_AGENT_HISTORY_CAUSES_H

#include "model/history.h"

/* A `ripstop clear`, or without `by` a `ripstop report --ok`. */
struct request {
	const struct code *code;    /* NULL if there was none */
	char subject[SUBJECT_SIZE]; /* "" for all */
	char by[128];
};

/* What has happened beside the readings. */
struct causes {
	const json_t *hardware;
	struct request request;
	int64_t rebooted_at; /* when it was noticed; 0 once the boot is over */
	bool new_spec;	     /* until every source has been read under it */
	bool probed;	     /* since the last judgement */
	bool maintenance;
};

/* These return NULL without memory. */
json_t *causes_raised(const struct causes *causes, const struct judgement *judgement,
		      const struct finding *finding, int64_t wall);
json_t *causes_cleared(const struct causes *causes, const struct judgement *judgement,
		       const struct finding *finding, int64_t wall);

#endif
