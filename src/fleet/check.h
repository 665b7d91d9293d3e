/* Collects every node's verdict, and sums them up. Any thread, one at a time for each check. */
#ifndef RIPSTOP_FLEET_CHECK_H
#define RIPSTOP_FLEET_CHECK_H

#include "fleet/verdict.h"

/* How much of each answer is kept. */
enum check_depth { CHECK_SUMMARIES, CHECK_FINDINGS, CHECK_RAILS };

struct check;

/* The fleet must outlive the result. */
struct check *check_run(const struct fleet *fleet, enum check_depth depth, struct error *err);
void check_destroy(struct check *check);

enum verdict check_verdict(const struct check *check);
void check_text(const struct check *check, bool colour, struct buf *out);
/* It needs CHECK_FINDINGS at least. */
void check_json(const struct check *check, struct buf *out);

#endif
