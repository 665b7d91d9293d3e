/*
 * enforce.return_probe. It keeps the list of unproven links, and probes them in two cases: as the
 * first step of the return check, and again and again while the node is out for a finding that a
 * pass would end. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_ENFORCER_RETURN_PROBE_H
#define RIPSTOP_AGENT_ENFORCER_RETURN_PROBE_H

#include "agent/probes/probes.h"
#include "enforce/facts.h"
#include "enforce/policy.h"

/* `changed` is called when return_probe_apply may give a new answer. */
struct return_probe *return_probe_create(struct agent *agent, const struct enforce_policy *policy,
					 void (*changed)(void *arg), void *arg, struct error *err);
void return_probe_destroy(struct return_probe *probe);

/* Adds the fault of a mark, which is all that is known after the journal was lost. */
void return_probe_note_fault(struct return_probe *probe, const char *fault);
/* Records the verdict, and fills in `links_unproven` and `probe_due`. */
void return_probe_apply(struct return_probe *probe, bool out, struct enforce_facts *facts);

/* Whether the return check has links to probe. */
bool return_probe_is_needed(const struct return_probe *probe);
/* Probes them. `done` may be called before this returns. */
void return_probe_check(struct return_probe *probe, proof_done *done, void *arg);

/* For an unfit node that is out and runs no job: probes it, if that is due. */
void return_probe_retry(struct return_probe *probe);
/* What an unfit node waits for, if that is a probe; else NULL. */
const char *return_probe_waits_for(struct return_probe *probe);

#endif
