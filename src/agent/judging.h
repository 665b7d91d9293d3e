/* Runs the judge on the last snapshot, and records what changed. The loop's thread. */
#ifndef RIPSTOP_AGENT_JUDGING_H
#define RIPSTOP_AGENT_JUDGING_H

#include "agent/far_ends.h"
#include "agent/notify.h"
#include "agent/recorder.h"
#include "base/clock.h"

struct history;
struct node;
struct spec;

struct judging_deps {
	const char *state_dir; /* for messages */
	struct node *node;
	struct recorder *recorder;
	struct far_ends *far_ends;
	struct notify *notify;
	/* Called after each judgement, once its events are recorded. */
	void (*judged)(void *arg, const struct judgement *judgement);
	void *arg;
	struct history *history;
};

/* Loads the judge's memory from the journal. */
struct judging *judging_create(const struct judging_deps *deps, struct error *err);
void judging_destroy(struct judging *judging);

/* Inputs of the next judgement. `spec` and `error` may be NULL, and must last until replaced. */
void judging_set_spec(struct judging *judging, const struct spec *spec, const char *error);
void judging_set_maintenance(struct judging *judging, bool on);
/* Where to put kernel records for the next judgement. */
struct kernel_log *judging_log(struct judging *judging);
/* Makes the first judgement. Call it once the node has been read. */
void judging_begin(struct judging *judging);
/* Judges now, or after the current judgement if one is under way. Does nothing before begin. */
void judging_run(struct judging *judging);
/* The last judgement; NULL before judging_begin. */
const struct judgement *judging_last(const struct judging *judging);
/* How many judgements were made, which tells a cache whether it is stale. */
uint64_t judging_count(const struct judging *judging);
/* When the last judgement was made. */
struct instant judging_time(const struct judging *judging);

/* What the judgement would be under another spec. It changes nothing. */
int judging_try(const struct judging *judging, const struct snapshot *snapshot,
		const struct spec *spec, const char *spec_error, struct judgement *judgement,
		struct error *err);
/* Clears latched findings, and returns how many; judging_run shows the result. */
int judging_clear(struct judging *judging, const struct code *code, const char *subject);
/* Raises or clears a reported finding; judging_run shows the result. */
int judging_report(struct judging *judging, const char *name, enum severity severity,
		   const char *message, int64_t ttl, struct error *err);
int judging_report_ok(struct judging *judging, const char *name, struct error *err);
/* For agent_amend. */
struct judge_memory *judging_memory(struct judging *judging);
/* See agent_state_lost in part.h. */
int64_t judging_state_lost(const struct judging *judging);
int judging_status(const struct judging *judging, json_t *status);

/* Returns a list, or NULL without memory. */
json_t *findings_as_json(const struct findings *findings);

#endif
