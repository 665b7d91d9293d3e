/*
 * The node's history: it records reboots, new parts and the findings' events with their causes, and
 * keeps the records of outages and of hardware. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_HISTORY_HISTORY_H
#define RIPSTOP_AGENT_HISTORY_HISTORY_H

#include "agent/recorder.h"
#include "journal/pages.h"
#include "judge/judge.h"

/* Reads the events that the stored record has not seen, and so waits for the disk. */
struct history *history_create(struct recorder *recorder, struct error *err);
/* Records the agent's stop. */
void history_stop(struct history *history, const struct snapshot *snapshot);
void history_destroy(struct history *history);

/* Call it before each judgement. It updates the input's offences, as a part may be new. */
void history_prepare(struct history *history, struct judge_input *input);
/* For the judge. They last until the next call of any function here. */
const struct offences *history_offences(struct history *history);
/* Records what was cleared and raised. Returns whether the offences may have changed with it. */
bool history_judged(struct history *history, const struct judge_input *input,
		    const struct judgement *judgement);
/* Says that the next judgement clears a report because its tool has found all well. */
void history_report_ok(struct history *history, const char *name);

/* The reply of GET /v1/history; NULL without memory. */
json_t *history_page(const struct history *history, const struct history_query *query);

#endif
