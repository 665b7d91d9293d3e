/*
 * The agent's open findings, as a capture keeps them. One reading of a node cannot show a flap, or
 * tell whether an Xid was dealt with, so a replay takes those findings from here. ripstop(1)
 * describes the format. Pure. Any thread.
 */
#ifndef RIPSTOP_TICKET_SAVED_H
#define RIPSTOP_TICKET_SAVED_H

#include "model/finding.h"

#define SAVED_FINDINGS_FILE "ripstop/findings.json"
#define SAVED_FINDINGS_LIMIT ((size_t)16 << 20)

/* `open` lists the agent's findings, and `read` has those of the capture's own reading. */
json_t *saved_findings_create(const json_t *open, const struct findings *read, int64_t wall);
/* Adds to the judgement what only the agent knew. Fails for another format, or without memory. */
int saved_findings_replay(const json_t *saved, struct judgement *judgement, struct error *err);

#endif
