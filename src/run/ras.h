/*
 * NCCL's RAS service as a second witness of a stall. It knows the ranks on other nodes too, which
 * the node's own traces do not. `attempt` is one of trace/evidence.h. Any thread.
 */
#ifndef RIPSTOP_RUN_RAS_H
#define RIPSTOP_RUN_RAS_H

#include "base/buf.h"
#include "base/json.h"

/*
 * ras.c. Asks twice, on loopback, if the attempt has a communicator of NCCL. Appends what both
 * reports say about it, or nothing. Blocks for at most 16 s.
 */
void ras_describe(const json_t *attempt, struct buf *out);

/* ras_report.c. Pure. */
bool ras_is_in_use(const json_t *attempt);
/* Returns the lines that a reply supports about the attempt's communicators, or NULL. */
json_t *ras_read_reply(const char *reply, size_t len, const json_t *attempt);

#endif
