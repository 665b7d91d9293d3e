/*
 * Why a job stopped: its watches and its nodes' findings on one timeline, and the likeliest cause.
 * Pure. Any thread.
 *
 * The input is a list with one piece of evidence for each node. An agent serves its own at
 * GET /v1/evidence?job=JOB (percent-encoded; 200 even if it never saw the job):
 *
 *   {"version": 1, "node": "gpu001", "job": "4242",
 *    "now": TIME,        the agent's wall clock as it answered
 *    "tick_ms": 4,       beats closer than this cannot be told apart
 *    "watches": [...],   the job's live watches, as in GET /v1/watches
 *    "events": [...],    the job's events and the finding events around them, oldest first
 *    "truncated": false} whether older events were left out
 *
 * Whoever asks several nodes adds to each:
 *
 *    "clock_offset_ms": the node's clock minus the asker's, which is taken off its times
 *    "clock_error_ms":  how wrong that may be: half of the round trip
 *
 * and gives {"node": NAME, "error": TEXT} for a node that did not answer.
 *
 * The explanation, with all times on the asker's clock:
 *
 *   {"version": 1, "job": "4242",
 *    "summary": "Rank 5 stopped at step 1,204, 0.3 s after mlx5_4:1 went down; the other 7 ...",
 *    "known": true,      whether any node has heard of the job
 *    "cause": {"kind", "node", "subject", "rank", "time", "message", "action"},
 *    "first_stalled": {"node", "rank", "time", "pid", "watch", "step", "state", "wchan"},
 *    "ambiguous": false, whether several ranks are equally likely
 *    "evidence": [SENTENCE, ...],
 *    "ranks": [{"node", "rank", "pid", "watch", "status", "step", "last_beat", "reported",
 *               "state", "wchan", "suspect"}, ...],   one for each process, suspects first
 *    "timeline": [EVENT, ...],     by time, each with "node"; the cause has "cause": true
 *    "unreachable": [{"node", "error"}, ...],
 *    "truncated": false} whether any node left events out
 *
 * cause.kind is a finding's code, "rank_died", "rank_stalled" or "none". first_stalled is null if
 * nothing stopped; its time is the suspect's last beat, and whatever tied suspects do not share,
 * such as their rank, is null. A rank's status is "stalled", "died", "suspended", "resumed",
 * "late" (it has missed a beat, and not yet its deadline) or "running".
 *
 * If the evidence has traces (trace/evidence.h), they decide, and the explanation gains:
 *
 *    "traced": true,
 *    "cause": {..., "gpu", "where", "slower_by", "finding"},
 *    "ranks": [{..., "gpu", "activity"}, ...],
 *    "stacks": [{"count", "ranks", "where", "frames"}, ...]     like stacks, the rarest first
 *
 * cause.kind may then also be "rank_failed", "collective_mismatch" or "rank_slow", and a rank's
 * status may be "ended". cause.rank is null if the evidence names no rank.
 */
#ifndef RIPSTOP_EXPLAIN_EXPLAIN_H
#define RIPSTOP_EXPLAIN_EXPLAIN_H

#include "base/clock.h"
#include "base/json.h"

#define EXPLAIN_ROUTE "/v1/evidence"
/* A finding that was raised longer than this before the last beat is not a cause. */
#define EXPLAIN_LOOK_BACK (60 * SECOND)

/* Fails without memory, and for evidence of a newer version. */
json_t *explain_job(const char *job, const json_t *nodes, struct error *err);
/* Writes only the answer: the summary, and the few lines that go with it. */
void explain_headline(const json_t *explanation, struct buf *out);
/* Writes an explanation for a terminal. */
void explain_text(const json_t *explanation, struct buf *out);

#endif
