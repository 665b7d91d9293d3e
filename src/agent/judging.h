/* Runs the judge on the last snapshot, and records what changed. The loop's thread. */
#ifndef RIPSTOP_AGENT_JUDGING_H
#define RIPSTOP_AGENT_JUDGING_H

#include "agent/core.h"

struct spec;

/* Takes up the memory that the journal holds. */
struct judging *judging_create(struct agent *agent, struct error *err);
void judging_destroy(struct judging *judging);

/* Where to put kernel records for the next judgement. */
struct kernel_log *judging_log(struct judging *judging);
/* The first judgement, once the node has been read. */
void judging_begin(struct judging *judging);
/* Does nothing before judging_begin. Called from a part's hook, it judges after that returns. */
void judging_run(struct judging *judging);
/* When the last judgement was made. */
struct instant judging_time(const struct judging *judging);

/* What the judgement would be under another spec. It changes nothing. */
int judging_try(const struct judging *judging, const struct spec *spec, const char *spec_error,
		struct judgement *judgement, struct error *err);
/* Lets go of latched findings, and returns how many; judging_run shows the result. */
int judging_clear(struct judging *judging, const struct code *code, const char *subject);
int judging_status(const struct judging *judging, json_t *status);

/* A list; NULL without memory. */
json_t *findings_as_json(const struct findings *findings);

#endif
